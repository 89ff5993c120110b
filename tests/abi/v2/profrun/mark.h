/* <profrun/mark.h>: marks that a program leaves for profrun's lanes. There is nothing to link.
 * SPDX-License-Identifier: MIT
 *
 * Outside profrun, and under a lane that has no use for it, a mark costs a test and a branch and
 * does nothing. Define PROFRUN_NO_MARKS to compile them out. Names must be strings that live as
 * long as the code that passes them, as literals do. Any thread may use any mark. Marks reach a
 * lane through the dynamic linker, so those in a static binary are not seen. */
#ifndef PROFRUN_MARK_H
#define PROFRUN_MARK_H

#include <stddef.h>
#include <stdint.h>

/* For the memory lane: an arena or a custom allocator reports its blocks. `heap` is the address of
 * the allocator, or any other that tells it from the rest; `pool` names the row that the block is
 * counted in. RESET frees every block of that heap at once. */
#define PROFRUN_ALLOC(heap, pool, block, size) \
	profrun_mark(PROFRUN_MARK_ALLOC, pool, heap, block, size)
#define PROFRUN_FREE(heap, block) profrun_mark(PROFRUN_MARK_FREE, NULL, heap, block, 0)
#define PROFRUN_RESET(heap) profrun_mark(PROFRUN_MARK_RESET, NULL, heap, NULL, 0)

/* For the wss lane: the region to measure, without set-up and tear-down. */
#define PROFRUN_REGION_BEGIN(name) profrun_mark(PROFRUN_MARK_REGION_BEGIN, name, NULL, NULL, 0)
#define PROFRUN_REGION_END(name) profrun_mark(PROFRUN_MARK_REGION_END, name, NULL, NULL, 0)

/* For the causal lane: a unit of work is done; a request arrives; a request leaves. */
#define PROFRUN_PROGRESS(name) profrun_mark(PROFRUN_MARK_PROGRESS, name, NULL, NULL, 0)
#define PROFRUN_LATENCY_BEGIN(name) profrun_mark(PROFRUN_MARK_LATENCY_BEGIN, name, NULL, NULL, 0)
#define PROFRUN_LATENCY_END(name) profrun_mark(PROFRUN_MARK_LATENCY_END, name, NULL, NULL, 0)

/* For the zones lane, which copies each name at once. A zone is a stretch of one thread's time, and
 * zones nest. PROFRUN_ZONE is a declaration: its zone lasts until the scope is left, by any way but
 * longjmp. A counter is a signed 64-bit value over time. A frame mark is the boundary between two
 * iterations of a loop. */
#define PROFRUN_ZONE(name) PROFRUN_ZONE_DECLARE(name)
#define PROFRUN_ZONE_BEGIN(name) profrun_mark(PROFRUN_MARK_ZONE_BEGIN, name, NULL, NULL, 0)
#define PROFRUN_ZONE_END(name) profrun_mark(PROFRUN_MARK_ZONE_END, name, NULL, NULL, 0)
#define PROFRUN_COUNTER(name, value) profrun_mark_counter(name, value)
#define PROFRUN_FRAME(name) profrun_mark(PROFRUN_MARK_FRAME, name, NULL, NULL, 0)

/* The rest is for lanes. One that wants marks sets PROFRUN_MARK_VARIABLE to 1 and preloads a
 * library that exports PROFRUN_MARK_SYMBOL. It ignores kinds that it does not know: the list only
 * grows. */
#define PROFRUN_MARK_VARIABLE "PROFRUN_MARKS"
#define PROFRUN_MARK_SYMBOL "profrun_mark_v1"

enum profrun_mark_kind {
	PROFRUN_MARK_ALLOC = 1,
	PROFRUN_MARK_FREE,
	PROFRUN_MARK_RESET,
	PROFRUN_MARK_REGION_BEGIN,
	PROFRUN_MARK_REGION_END,
	PROFRUN_MARK_PROGRESS,
	PROFRUN_MARK_LATENCY_BEGIN,
	PROFRUN_MARK_LATENCY_END,
	/* A `block` that is not NULL is a size_t, in which the lane may put a ticket. The end of
	 * such a zone is told only if it does, with the ticket as `size` and with no name. */
	PROFRUN_MARK_ZONE_BEGIN,
	PROFRUN_MARK_ZONE_END,
	PROFRUN_MARK_COUNTER, /* `block` points to the int64_t */
	PROFRUN_MARK_FRAME
};

typedef void profrun_mark_hook(unsigned kind, const char *name, const void *heap, const void *block,
			       size_t size);

#if defined(__linux__) && defined(__GNUC__) && !defined(PROFRUN_NO_MARKS)

#include <dlfcn.h>
#include <stdlib.h>

/* Weak, so that nothing needs -ldl. */
static void *profrun_mark_dlsym(void *, const char *) __attribute__((weakref("dlsym")));

/* 1 stands for "there is none". The variable is asked first because a dlsym that fails allocates.
 */
static inline uintptr_t profrun_mark_find_hook(void)
{
	void *hook = NULL;
	if (profrun_mark_dlsym && getenv(PROFRUN_MARK_VARIABLE))
		hook = profrun_mark_dlsym(NULL, PROFRUN_MARK_SYMBOL);
	return hook ? (uintptr_t)hook : 1;
}

static inline __attribute__((always_inline)) uintptr_t profrun_mark_get_hook(void)
{
	static uintptr_t cached_hook;
	uintptr_t hook = __atomic_load_n(&cached_hook, __ATOMIC_RELAXED);
	if (__builtin_expect(hook == 1, 1))
		return 1;
	if (!hook) {
		hook = profrun_mark_find_hook();
		__atomic_store_n(&cached_hook, hook, __ATOMIC_RELAXED);
	}
	return hook;
}

static inline __attribute__((always_inline)) void
profrun_mark(unsigned kind, const char *name, const void *heap, const void *block, size_t size)
{
	uintptr_t hook = profrun_mark_get_hook();
	if (hook == 1)
		return;
	((profrun_mark_hook *)hook)(kind, name, heap, block, size);
	__asm__ __volatile__("" ::: "memory"); /* no tail call: the caller's frame is the site */
}

static inline __attribute__((always_inline)) size_t profrun_zone_enter(const char *name)
{
	if (profrun_mark_get_hook() != 1) {
		size_t ticket = 0;
		profrun_mark(PROFRUN_MARK_ZONE_BEGIN, name, NULL, &ticket, 0);
		return ticket;
	}
	return 0;
}

static inline __attribute__((always_inline)) void profrun_zone_leave(const size_t *ticket)
{
	if (__builtin_expect(*ticket != 0, 0))
		profrun_mark(PROFRUN_MARK_ZONE_END, NULL, NULL, NULL, *ticket);
}

static inline __attribute__((always_inline)) void profrun_mark_counter(const char *name,
								       int64_t value)
{
	if (profrun_mark_get_hook() != 1) {
		int64_t held = value;
		profrun_mark(PROFRUN_MARK_COUNTER, name, NULL, &held, 0);
	}
}

#define PROFRUN_ZONE_PASTE(number) profrun_zone_##number
#define PROFRUN_ZONE_VARIABLE(number) PROFRUN_ZONE_PASTE(number)
#define PROFRUN_ZONE_DECLARE(name) \
	const size_t PROFRUN_ZONE_VARIABLE(__COUNTER__) \
		__attribute__((cleanup(profrun_zone_leave), unused)) = profrun_zone_enter(name)

#else

static inline void profrun_mark(unsigned kind, const char *name, const void *heap,
				const void *block, size_t size)
{
	(void)kind, (void)name, (void)heap, (void)block, (void)size;
}

static inline void profrun_mark_counter(const char *name, int64_t value)
{
	(void)name, (void)value;
}

#define PROFRUN_ZONE_DECLARE(name) PROFRUN_ZONE_BEGIN(name)

#endif
#endif
