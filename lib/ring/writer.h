/* The workload's side of the ring, for a preloaded library. It allocates nothing.
 *
 * A thread gets a writer from ring_join and keeps it in a thread-local. To record an event:
 *
 *     if (ring_is_full(writer)) ...       ring_join again if `slot` is NULL, then ring_refresh
 *     time = ring_begin(writer);
 *     *writer->cursor++ = ...;            at most RING_EVENT_WORDS; keep `clock` at the last time
 *     ring_publish(writer);
 *
 * A forked child finds its writers zeroed, and so full. The lane must keep a signal handler from
 * entering in the middle of an event. Only the inline functions keep errno. */
#ifndef LIB_RING_WRITER_H
#define LIB_RING_WRITER_H

#include <stddef.h>

#include "lib/ring/ring.h"

#pragma GCC visibility push(hidden)

enum { RING_EVENT_WORDS = 32 };

struct ring_writer {
	/* While the cursor is under the limit, the records of one event fit. */
	uint64_t *cursor;
	_Atomic uintptr_t limit;
	struct ring_chunk *chunk;
	uint64_t clock;
	_Atomic(struct ring_writer *) *sole_writer;

	struct ring_slot *slot;
	struct ring_writer *next;
	uint32_t chunks_taken, interruptions_seen;
	bool detached; /* what it writes is thrown away */
};

/* What a forked child must not inherit, and so finds zeroed. */
struct ring_process {
	_Atomic(struct ring_writer *) writers, sole_writer;
	atomic_uint writer_count, interruptions;
	atomic_flag joining;
	uint32_t founder, pid;
};

extern struct ring_link {
	struct ring *ring; /* NULL if there is no supervisor */
	struct ring_settings settings;
	struct ring_process *process;
	uint32_t image_flags, fork_number; /* for the ring_image: set them before the first join */
} ring_link;

/* Attaches the ring whose number is in that variable, even before libc has set `environ`. */
bool ring_connect(const char *variable);
/* Call it in the child of a fork, from a pthread_atfork handler. */
void ring_note_fork(void);
/* False in a vfork child, which runs in the memory of an image that is not its own. */
bool ring_is_own_image(void);
/* Gives the supervisor the exact end of this image: call it before an exit or an exec. */
void ring_note_leaving(bool by_exec);
void ring_note_failed_exec(void);
bool ring_is_open(void);
/* Wakes the supervisor, and waits a short while for its next round. False if none will come. */
bool ring_wait(void);
/* The same for a word that the supervisor will set with segment_answer. False once it has. */
bool ring_wait_while(_Atomic uint32_t *word, uint32_t value);

/* The writer of a thread that has ended, or else a new one at the start of `size` zeroed bytes.
 * NULL if the thread cannot be traced. */
struct ring_writer *ring_join(size_t size);
/* Makes a full writer ready for an event. True if ring_interrupt was called since the last time. */
bool ring_refresh(struct ring_writer *writer);
/* Makes every writer of the process full, so that its next event takes the slow path. */
void ring_interrupt(void);
/* Room for a longer record, which the caller must fill. That of one event is left after it. */
uint64_t *ring_reserve(struct ring_writer *writer, size_t words);
/* Drops the records that were begun and never published. False if there are none. */
bool ring_drop_unpublished(struct ring_writer *writer);
uint64_t ring_ordered_time(struct ring_writer *writer);

/* Zeroed memory, which a forked child finds zeroed again. NULL if there is no room. */
void *ring_map_private(size_t size);
void ring_unmap_private(void *pages, size_t size);
/* Writes the running program's path with its NUL, and gives its length. */
size_t ring_program_path(char *path, size_t capacity);

static inline bool ring_is_full(struct ring_writer *writer)
{
	return (uintptr_t)writer->cursor >=
	       atomic_load_explicit(&writer->limit, memory_order_relaxed);
}

/* An unfenced read of the counter may run early, and so put an event before the other thread's
 * event that caused it. The sole writer does without the fence until another has an event. */
static inline __attribute__((always_inline)) uint64_t ring_time(struct ring_writer *writer)
{
#ifdef __x86_64__
	if (__builtin_expect(
		    atomic_load_explicit(writer->sole_writer, memory_order_acquire) == writer, 1)) {
		uint64_t time = __builtin_ia32_rdtsc();
		if (__builtin_expect(atomic_load_explicit(writer->sole_writer,
							  memory_order_acquire) == writer,
				     1))
			return time;
	}
#endif
	return ring_ordered_time(writer);
}

/* Tells the supervisor that an event is on its way, and gives its time in ticks. */
static inline __attribute__((always_inline)) uint64_t ring_begin(struct ring_writer *writer)
{
	atomic_store_explicit(&writer->chunk->end, (uintptr_t)writer->cursor + RING_BUSY,
			      memory_order_release);
	return ring_time(writer);
}

static inline void ring_publish(struct ring_writer *writer)
{
	atomic_store_explicit(&writer->chunk->end, (uintptr_t)writer->cursor, memory_order_release);
}

#pragma GCC visibility pop

#endif
