/* One thread's stream of records. */
#ifndef PLUGINS_MEMORY_PRELOAD_WRITER_H
#define PLUGINS_MEMORY_PRELOAD_WRITER_H

#include "plugins/memory/preload/session.h"
#include "plugins/memory/preload/stack_cache.h"
#include "plugins/memory/trace_format.h"

#pragma GCC visibility push(hidden)

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HOT_INLINE static inline __attribute__((always_inline))

struct writer {
	/* While the cursor is under the limit, the records of one call fit. A limit of 0 makes the
	 * next call take the slow path: after a fork, an unload, or in a stand-in. */
	uint64_t *cursor;
	_Atomic uintptr_t limit;
	struct ring_chunk *chunk;
	uint64_t clock;
	_Atomic(struct writer *) *sole_writer;
	struct stack_cache *stacks;

	struct ring_writer *slot;
	struct writer *next;
	uint32_t chunks_taken, unloads_seen;
	bool detached; /* the supervisor has gone */
};

/* Stand-ins for the thread's writer, which say why a call is not to be recorded. */
enum writer_state {
	WRITER_UNSET,
	WRITER_UNTRACED,
	WRITER_IN_ALLOCATOR, /* which may call itself */
	WRITER_RECORDING, /* so the call is from a signal handler */
	WRITER_CALLING_OUT, /* so the call is the tracer's own */
	WRITER_STATES
};

extern struct writer writer_states[WRITER_STATES];
extern INJECT_THREAD_LOCAL struct writer *writer_current;
extern INJECT_THREAD_LOCAL struct caller writer_caller; /* of the call in progress */

struct writer *writer_prepare(struct caller caller);
/* Room for a record of that many words, which the caller must fill. */
uint64_t *writer_reserve(struct writer *writer, size_t words);
uint64_t writer_ordered_time(struct writer *writer);
void writer_put_wide(struct writer *writer, uint64_t time, enum trace_long_kind kind,
		     uint32_t stack, const struct trace_wide *event);
void writer_put_far(struct writer *writer, uint64_t time, enum trace_tag tag, uint64_t address,
		    uint64_t size, uint32_t stack);
/* The loader frees its record of a module when it unloads it, and holds its lock meanwhile. */
void writer_watch_module(const void *record);
void writer_note_loader_free(const void *block);

/* The thread's writer, or NULL if this call is not to be recorded. */
HOT_INLINE struct writer *writer_enter(struct caller caller)
{
	struct writer *writer = writer_current;
	if (UNLIKELY((uintptr_t)writer->cursor >=
		     atomic_load_explicit(&writer->limit, memory_order_relaxed)) &&
	    !(writer = writer_prepare(caller)))
		return NULL;
	writer_caller = caller;
	return writer;
}

HOT_INLINE void writer_set_current(struct writer *writer)
{
	atomic_signal_fence(memory_order_seq_cst);
	writer_current = writer;
	atomic_signal_fence(memory_order_seq_cst);
}

HOT_INLINE void writer_set_state(enum writer_state state)
{
	writer_set_current(&writer_states[state]);
}

/* Gives what to put back in writer_current. */
static inline struct writer *writer_call_out(void)
{
	struct writer *before = writer_current;
	writer_set_state(WRITER_CALLING_OUT);
	return before;
}

/* An unfenced read of the counter may run early, and so put an event before the other thread's
 * event that caused it. The sole_writer does without the fence until another thread has an event.
 */
HOT_INLINE uint64_t writer_time(struct writer *writer)
{
#ifdef __x86_64__
	if (LIKELY(atomic_load_explicit(writer->sole_writer, memory_order_acquire) == writer)) {
		uint64_t time = __builtin_ia32_rdtsc();
		if (LIKELY(atomic_load_explicit(writer->sole_writer, memory_order_acquire) ==
			   writer))
			return time;
	}
#endif
	return writer_ordered_time(writer);
}

/* Tells the supervisor that an event is on its way, and gives its time. */
HOT_INLINE uint64_t writer_begin(struct writer *writer)
{
	atomic_store_explicit(&writer->chunk->end, (uintptr_t)writer->cursor + RING_BUSY,
			      memory_order_release);
	return writer_time(writer);
}

/* Publishes the records, and leaves the tracer. */
HOT_INLINE void writer_end(struct writer *writer)
{
	atomic_store_explicit(&writer->chunk->end, (uintptr_t)writer->cursor, memory_order_release);
	writer_set_current(writer);
}

HOT_INLINE void writer_put(struct writer *writer, uint64_t time, enum trace_tag tag,
			   const void *block, uint64_t size, uint32_t stack)
{
	uint64_t address = (uintptr_t)block, delta = time - writer->clock, *at = writer->cursor;
	if (UNLIKELY(delta >> TRACE_DELTA_BITS | (address & ~TRACE_SHORT_ADDRESSES) | size >> 32)) {
		writer_put_far(writer, time, tag, address, size, stack);
		return;
	}
	/* The supervisor's core last had these lines. */
	__builtin_prefetch(at + 32, 1);
	*at++ = trace_short(tag, address, delta);
	if (tag == TRACE_ALLOC)
		*at++ = (uint64_t)stack << 32 | size;
	writer->cursor = at;
	writer->clock = time;
}

/* These record one event, unless the block is NULL, and leave the tracer. An allocation is timed
 * after the allocator's call and a free before it, so a reused address is seen in order. */
HOT_INLINE void writer_record_alloc(struct writer *writer, struct caller caller, const void *block,
				    size_t size)
{
	writer_set_state(WRITER_RECORDING);
	if (LIKELY(block)) {
		uint32_t stack = stack_cache_identify(writer, writer->stacks, caller);
		writer_put(writer, writer_begin(writer), TRACE_ALLOC, block, size, stack);
	}
	writer_end(writer);
}

HOT_INLINE void writer_record_free(struct writer *writer, const void *block)
{
	writer_set_state(WRITER_RECORDING);
	writer_put(writer, writer_begin(writer), TRACE_FREE, block, 0, 0);
	writer_end(writer);
}

#pragma GCC visibility pop

#endif
