/* The tracer: a library, preloaded into every process of the workload, that records each call to
 * the allocator in the ring (lib/ring/). This is its state for the whole process.
 *
 * The program must behave as it does alone. So the tracer starts no thread, keeps no descriptor,
 * adds no cancellation point, keeps errno, and takes no memory from the allocator that it watches.
 * It holds no lock across a call out, and any of its hooks may run before any constructor. */
#ifndef PLUGINS_MEMORY_PRELOAD_SESSION_H
#define PLUGINS_MEMORY_PRELOAD_SESSION_H

#include "lib/inject/inject.h"
#include "lib/ring/writer.h"
#include "plugins/memory/shared.h"

#pragma GCC visibility push(hidden)

enum { SESSION_WATCHED_MODULES = 2048 };

/* What a forked child must not inherit, and so finds zeroed. */
struct image_state {
	_Atomic uint32_t holders; /* threads that wait for a search for lost blocks */
	/* The loader's records of the modules that a stack has passed through. */
	atomic_uint watched_count;
	_Atomic(const void *) watched[SESSION_WATCHED_MODULES];
};

struct address_range {
	uintptr_t start, size;
};

extern struct session {
	struct tracer_shared *shared; /* NULL if there is no supervisor */
	struct tracer_settings settings;
	struct image_state *image;
	struct address_range loader, libc, allocator; /* the last is empty if it is libc's */
	bool watches_sizes; /* a block has its size in the word before it, as glibc's do */
	uintptr_t context_return; /* where a function started by makecontext returns to */
	bool started;
} session;

/* Finds the real allocator and the ring. */
void session_start(void);

/* For libunwind's code and memory. The supervisor leaves out of the resident set what is marked so,
 * and what a fork would wipe. */
void session_mark_as_own(uintptr_t start, size_t size);

static inline void session_count(enum tracer_counter counter)
{
	atomic_fetch_add_explicit(&session.shared->counters[counter], 1, memory_order_relaxed);
}

static inline bool range_holds(struct address_range range, uintptr_t address)
{
	return address - range.start < range.size;
}

static inline bool session_in_loader(uintptr_t address)
{
	return range_holds(session.loader, address);
}

#pragma GCC visibility pop

#endif
