/* Defines functions that stand in front of libc's:
 *
 *     WRAP(int, close, (int fd))
 *     {
 *             return NEXT(close)(fd);
 *     }
 */
#ifndef LIB_INJECT_WRAP_H
#define LIB_INJECT_WRAP_H

#include "lib/inject/inject.h"

struct wrapped {
	const char *name;
	void *_Atomic next;
};

/* Looks up every wrapped function now, because dlsym is not safe in a signal handler. */
void wrap_find_all(void);
void *wrap_find(struct wrapped *wrapped);
/* Before glibc 2.34 dlsym allocates, and an allocator may lock a mutex that is not yet found. */
extern INJECT_THREAD_LOCAL bool wrap_is_finding;

static inline void *wrap_next(struct wrapped *wrapped)
{
	void *next = wrapped->next;
	return next ? next : wrap_find(wrapped);
}

/* The C name differs from the symbol's, to stay clear of the fortified forms in libc's headers. */
#define WRAP(type, name, parameters) \
	static struct wrapped wrapped_##name \
		__attribute__((used, section("wrapped"))) = { #name }; \
	INJECT_EXPORT type wrapper_##name parameters __asm__(#name); \
	type wrapper_##name parameters

#define NEXT(name) ((__typeof__(wrapper_##name) *)wrap_next(&wrapped_##name))

#endif
