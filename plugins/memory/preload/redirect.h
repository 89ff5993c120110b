/* Reaches the calls that preloading alone does not. */
#ifndef PLUGINS_MEMORY_PRELOAD_REDIRECT_H
#define PLUGINS_MEMORY_PRELOAD_REDIRECT_H

/* A library that is loaded with RTLD_DEEPBIND looks in libc before it looks here. This makes libc's
 * own symbols for the malloc family name the hooks. */
void redirect_libc(void);
/* Puts hooks in front of mallocx and its kin. They are not exported, because programs look for
 * those names to learn whether jemalloc is there. Call it from a constructor. */
void redirect_other_allocator(void);
/* Where a library only wraps libc's malloc, neither of those is any help against RTLD_DEEPBIND, so
 * each use of it counts as a hidden heap. Call it after them. */
void redirect_watch_deep_binding(void);
/* Counts a hidden heap if libc's allocator has been used beside another. Call it at exit. */
void redirect_check_libc_heap(void);

#endif
