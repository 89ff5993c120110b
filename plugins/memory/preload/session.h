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

/* The loader's records of the modules that a stack has passed through. A fork zeroes it. */
struct watched_modules {
	atomic_uint count;
	_Atomic(const void *) records[SESSION_WATCHED_MODULES];
};

extern struct session {
	struct tracer_shared *shared; /* NULL if there is no supervisor */
	struct tracer_settings settings;
	struct watched_modules *watched;
	uintptr_t loader, loader_size; /* where the dynamic loader lies */
	uintptr_t context_return; /* where a function started by makecontext returns to */
	bool started;
} session;

/* Finds the real allocator and the ring. */
void session_start(void);

static inline void session_count(enum tracer_counter counter)
{
	atomic_fetch_add_explicit(&session.shared->counters[counter], 1, memory_order_relaxed);
}

static inline bool session_in_loader(uintptr_t address)
{
	return address - session.loader < session.loader_size;
}

#pragma GCC visibility pop

#endif
