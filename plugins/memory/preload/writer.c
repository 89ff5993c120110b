#include "plugins/memory/preload/writer.h"

#include <signal.h>
#include <string.h>

#include "lib/inject/unwind.h"
#include "plugins/memory/preload/request.h"

struct writer writer_states[WRITER_STATES];
INJECT_THREAD_LOCAL struct writer *writer_current = &writer_states[WRITER_UNSET];
INJECT_THREAD_LOCAL struct caller writer_caller;
static INJECT_THREAD_LOCAL struct writer *own_writer;

/* A writer and all that is its own, in one mapping. */
struct writer_pages {
	struct writer writer;
	struct stack_cache stacks;
};

/* The records that are dropped may have defined numbers. */
static void recover(struct writer *writer)
{
	stack_cache_forget(writer);
	writer->ring.clock = 0;
	session_count(TRACER_MISSED_CALLS);
}

static struct writer *join(void)
{
	struct writer_pages *pages = (struct writer_pages *)ring_join(sizeof *pages);
	if (!pages)
		return NULL;
	struct writer *writer = &pages->writer;
	if (!writer->stacks) {
		stack_cache_init(writer->stacks = &pages->stacks);
		/* For the unwind at exit, by when a seccomp filter may forbid mapping it. */
		table_grow(&writer->stacks->walk.rules);
	}
	if (ring_drop_unpublished(&writer->ring))
		recover(writer);
	uint64_t *record = ring_reserve(&writer->ring, 2);
	record[0] = trace_long(TRACE_THREAD, 1, (uint32_t)syscall(SYS_gettid));
	record[1] = (uintptr_t)pthread_self();
	ring_publish(&writer->ring);
	return writer;
}

/* Whether a signal handler has left the call in progress by longjmp: then its frame has been
 * written over, or this call is no deeper in the stack. */
static bool was_abandoned(struct caller caller)
{
	if (!own_writer)
		return false;
#ifdef __x86_64__
	if (!inject_is_readable((uintptr_t)&writer_caller.frame[1]) ||
	    writer_caller.frame[1] != writer_caller.return_address)
		return true;
#endif
	stack_t alternate;
	return (uintptr_t)caller.frame >= (uintptr_t)writer_caller.frame &&
	       sigaltstack(NULL, &alternate) == 0 && !(alternate.ss_flags & SS_ONSTACK);
}

struct writer *writer_prepare(struct caller caller)
{
	const struct writer *state = writer_current;
	if (state == &writer_states[WRITER_UNTRACED] || state == &writer_states[WRITER_CALLING_OUT])
		return NULL;
	bool interrupted = state == &writer_states[WRITER_RECORDING];
	bool nested = interrupted || state == &writer_states[WRITER_IN_ALLOCATOR];
	if (nested && !was_abandoned(caller)) {
		if (interrupted && session.shared)
			session_count(TRACER_MISSED_CALLS);
		return NULL;
	}

	int saved = errno;
	writer_caller = caller;
	writer_set_state(WRITER_RECORDING);
	session_start();
	if (!range_holds(session.allocator, caller.return_address)) /* it may hold its lock */
		request_await_search();
	struct writer *writer = own_writer;
	if (!writer || !writer->ring.slot) { /* a fork has zeroed it */
		writer = own_writer = join();
	} else if (nested) {
		ring_drop_unpublished(&writer->ring);
		recover(writer);
	}
	if (writer && ring_refresh(&writer->ring))
		stack_cache_forget(writer);
	if (writer && (writer->ring.detached || ring_link.image_flags & IMAGE_SANITIZED))
		writer = NULL;
	writer_set_current(writer ? writer : &writer_states[WRITER_UNTRACED]);
	errno = saved;
	return writer;
}

struct writer *writer_own(void)
{
	return own_writer && own_writer->ring.slot && !own_writer->ring.detached ? own_writer
										 : NULL;
}

static void put_time(struct writer *writer, uint64_t time)
{
	if (time <= writer->ring.clock)
		return;
	*writer->ring.cursor++ = trace_long(TRACE_TIME, 1, 0);
	*writer->ring.cursor++ = writer->ring.clock = time;
}

uint64_t *writer_put_timed(struct writer *writer, uint64_t time, enum trace_long_kind kind,
			   uint32_t value, size_t words)
{
	put_time(writer, time);
	uint64_t *record = writer->ring.cursor;
	writer->ring.cursor += 1 + words;
	*record = trace_long(kind, (uint32_t)words, value);
	return record + 1;
}

void writer_put_wide(struct writer *writer, uint64_t time, enum trace_long_kind kind,
		     uint32_t stack, const struct trace_wide *event)
{
	memcpy(writer_put_timed(writer, time, kind, stack, sizeof *event / 8), event,
	       sizeof *event);
}

void writer_put_far(struct writer *writer, uint64_t time, enum trace_tag tag, uint64_t address,
		    uint64_t size, uint32_t stack)
{
	if (address & ~TRACE_SHORT_ADDRESSES || size >> 32) {
		writer_put_wide(writer, time,
				tag == TRACE_ALLOC ? TRACE_WIDE_ALLOC : TRACE_WIDE_FREE, stack,
				&(struct trace_wide){ .address = address, .size = size });
		return;
	}
	put_time(writer, time);
	*writer->ring.cursor++ = trace_short(tag, address, 0);
	if (tag == TRACE_ALLOC)
		*writer->ring.cursor++ = (uint64_t)stack << 32 | size;
}

/* With too many modules to watch, any block may be one. */
static bool is_watched(const void *record)
{
	unsigned count = session.image->watched_count;
	for (unsigned i = 0; i < count && i < SESSION_WATCHED_MODULES; i++) {
		if (session.image->watched[i] == record)
			return true;
	}
	return count > SESSION_WATCHED_MODULES;
}

void writer_watch_module(const void *record)
{
	if (is_watched(record))
		return;
	unsigned i = session.image->watched_count++;
	if (i < SESSION_WATCHED_MODULES)
		session.image->watched[i] = record;
}

void writer_note_loader_free(const void *block)
{
	if (!is_watched(block))
		return;
	unwind_forget();
	ring_interrupt();
}
