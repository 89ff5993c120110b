/* This process's link to the supervisor. */
#ifndef PLUGINS_MEMORY_PRELOAD_SESSION_H
#define PLUGINS_MEMORY_PRELOAD_SESSION_H

#include "lib/inject/inject.h"
#include "plugins/memory/ring.h"

#pragma GCC visibility push(hidden)

enum { SESSION_WATCHED_MODULES = 2048 };

/* What a forked child must not inherit, and so finds zeroed. */
struct image {
	_Atomic(struct writer *) writers, sole_writer;
	atomic_uint writer_count, unloads;
	atomic_flag joining;
	uint32_t founder, pid;
	/* The loader's records of the modules that a stack has passed through. */
	atomic_uint watched_count;
	_Atomic(const void *) watched[SESSION_WATCHED_MODULES];
};

extern struct session {
	struct ring *ring; /* NULL if there is no supervisor */
	struct ring_settings settings;
	struct image *image;
	uintptr_t loader, loader_size; /* where the dynamic loader lies */
	uintptr_t context_return; /* where a function started by makecontext returns to */
	uint32_t image_flags;
	bool started;
} session;

/* Finds the real allocator and the ring. It may be needed before any constructor has run. */
void session_start(void);
bool session_is_open(void);
/* Waits a short while for the supervisor to drain the ring. False if it never will again. */
bool session_wait(void);

static inline void session_count(enum ring_counter counter)
{
	atomic_fetch_add_explicit(&session.ring->counters[counter], 1, memory_order_relaxed);
}

static inline bool session_in_loader(uintptr_t address)
{
	return address - session.loader < session.loader_size;
}

#pragma GCC visibility pop

#endif
