/* One thread's stream of records. */
#ifndef PLUGINS_MEMORY_PRELOAD_WRITER_H
#define PLUGINS_MEMORY_PRELOAD_WRITER_H

#include "plugins/memory/preload/sampling.h"
#include "plugins/memory/preload/session.h"
#include "plugins/memory/preload/stack_cache.h"
#include "plugins/memory/trace_format.h"

#pragma GCC visibility push(hidden)

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HOT_INLINE static inline __attribute__((always_inline))

struct writer {
	struct ring_writer ring; /* a stand-in's is always full */
	struct stack_cache *stacks;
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
/* The thread's writer whatever its state, or NULL. */
struct writer *writer_own(void);

static inline bool writer_is_in_event(const struct writer *writer)
{
	return writer->ring.chunk->end & RING_BUSY;
}

/* A record that takes its place among the events by its time. Gives the room for its words. */
uint64_t *writer_put_timed(struct writer *writer, uint64_t time, enum trace_long_kind kind,
			   uint32_t value, size_t words);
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
	if (UNLIKELY(ring_is_full(&writer->ring)) && !(writer = writer_prepare(caller)))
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

/* Publishes the records, and leaves the tracer. */
HOT_INLINE void writer_end(struct writer *writer)
{
	ring_publish(&writer->ring);
	writer_set_current(writer);
}

HOT_INLINE void writer_put(struct writer *writer, uint64_t time, enum trace_tag tag,
			   const void *block, uint64_t size, uint32_t stack)
{
	uint64_t address = (uintptr_t)block, delta = time - writer->ring.clock,
		 *at = writer->ring.cursor;
	if (UNLIKELY(delta >> TRACE_DELTA_BITS | (address & ~TRACE_SHORT_ADDRESSES) | size >> 32)) {
		writer_put_far(writer, time, tag, address, size, stack);
		return;
	}
/* The supervisor's core last had these lines. */
#ifdef __x86_64__
	__asm__("prefetchw 256(%0)" : : "r"(at)); /* the built-in would fetch them for reading */
#else
	__builtin_prefetch(at + 32, 1);
#endif
	*at++ = trace_short(tag, address, delta);
	if (tag == TRACE_ALLOC)
		*at++ = (uint64_t)stack << 32 | size;
	writer->ring.cursor = at;
	writer->ring.clock = time;
}

/* These record one event, unless the block is NULL, and leave the tracer. An allocation is timed
 * after the allocator's call and a free before it, so a reused address is seen in order. */
HOT_INLINE void writer_record_alloc(struct writer *writer, struct caller caller, const void *block,
				    size_t size)
{
	writer_set_state(WRITER_RECORDING);
	if (LIKELY(block) && sampling_takes(block, size)) {
		uint32_t stack = stack_cache_identify(writer, writer->stacks, caller);
		writer_put(writer, ring_begin(&writer->ring), TRACE_ALLOC, block, size, stack);
	}
	writer_end(writer);
}

HOT_INLINE void writer_record_free(struct writer *writer, const void *block)
{
	writer_set_state(WRITER_RECORDING);
	writer_put(writer, ring_begin(&writer->ring), TRACE_FREE, block, 0, 0);
	writer_end(writer);
}

#pragma GCC visibility pop

#endif
