/* The functions that the program would have called, and an arena for what libc and libunwind
 * allocate on the tracer's behalf. */
#ifndef PLUGINS_MEMORY_PRELOAD_NEXT_H
#define PLUGINS_MEMORY_PRELOAD_NEXT_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#pragma GCC visibility push(hidden)

extern struct next {
	void *(*malloc)(size_t);
	void (*free)(void *);
	void *(*calloc)(size_t, size_t);
	void *(*realloc)(void *, size_t);
	void *(*memalign)(size_t, size_t);
	void *(*aligned_alloc)(size_t, size_t);
	int (*posix_memalign)(void **, size_t, size_t);
	void *(*valloc)(size_t);
	void *(*pvalloc)(size_t);
	void *(*mmap)(void *, size_t, int, int, int, off_t);
	int (*munmap)(void *, size_t);
	void *(*mremap)(void *, size_t, size_t, int, ...);
	int (*brk)(void *);
	void *(*sbrk)(intptr_t);
	pid_t (*fork)(void);
	int (*kill)(pid_t, int);
	void (*exit)(int), (*_exit)(int);
	int (*sigaction)(int, const struct sigaction *, struct sigaction *);
	sighandler_t (*signal)(int, sighandler_t);
	void *(*dlmopen)(long, const char *, int);
} next;

void next_find(void);
/* The definition that this library hides, or NULL. It leaves nothing for dlerror. */
void *next_symbol(const char *name);
/* Whether the program, or a library ahead of this one, defines it. */
bool next_is_replaced(const char *name);
/* Whether a function is from an allocator other than libc's, and so does not call our malloc. */
bool next_is_in_allocator(const void *function);

enum { ARENA_SIZE = 256 << 10 };
extern char arena[ARENA_SIZE];

/* Zeroed, and never used again. NULL when the arena is full. */
void *arena_allocate(size_t size);
size_t arena_block_size(const void *block);

static inline bool arena_owns(const void *block)
{
	return (uintptr_t)block - (uintptr_t)arena < ARENA_SIZE;
}

#pragma GCC visibility pop

#endif
