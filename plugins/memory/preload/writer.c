#include "plugins/memory/preload/writer.h"

#include <sched.h>
#include <signal.h>
#include <string.h>

#include "lib/inject/unwind.h"
#include "plugins/memory/preload/module.h"

enum {
	CALL_WORDS = 16, /* a realloc as two wide events, each with its time */
	SLOT_PATIENCE = 20 /* rounds in which the slots of ended processes should have come back */
};

struct writer writer_states[WRITER_STATES];
INJECT_THREAD_LOCAL struct writer *writer_current = &writer_states[WRITER_UNSET];
INJECT_THREAD_LOCAL struct caller writer_caller;
static INJECT_THREAD_LOCAL struct writer *own_writer;

/* A writer and all that is its own, in one mapping. */
struct writer_pages {
	struct writer writer;
	struct stack_cache stacks;
	struct ring_chunk discarded; /* written to once the supervisor has gone */
};

/* The lowest free chunk, so that few pages are ever touched. 0 if there is none. */
static uint32_t claim_chunk(const struct writer *writer)
{
	_Atomic uint32_t *owners = ring_owners(session.ring, &session.settings);
	uint32_t owner = (uint32_t)(writer->slot - session.ring->writers) + 1;
	if (writer->chunks_taken - writer->slot->chunks_drained >= RING_BACKLOG)
		return 0;
	for (uint32_t i = 0; i < ring_chunk_count(&session.settings); i++) {
		if (!atomic_load_explicit(&owners[i], memory_order_relaxed) &&
		    atomic_compare_exchange_strong(&owners[i], &(uint32_t){ 0 }, owner))
			return i + 1;
	}
	return 0;
}

static uintptr_t limit_of(const struct ring_chunk *chunk)
{
	return (uintptr_t)&chunk->words[RING_CHUNK_WORDS - CALL_WORDS];
}

/* An unload zeroes the limit from another thread, and that must not be undone. */
static void set_limit(struct writer *writer)
{
	writer->limit = limit_of(writer->chunk);
	if (writer->detached || writer->unloads_seen != session.image->unloads)
		writer->limit = 0;
}

static void start_chunk(struct writer *writer)
{
	uint32_t number = 0;
	while (session_is_open() && !(number = claim_chunk(writer)))
		session_wait();
	writer->detached = !number;
	struct ring_chunk *chunk = number ? ring_chunk(session.ring, &session.settings, number)
					  : &((struct writer_pages *)writer)->discarded;
	chunk->start = (uintptr_t)chunk->words;
	atomic_store_explicit(&chunk->end, chunk->start, memory_order_relaxed);
	atomic_store_explicit(&chunk->next, 0, memory_order_relaxed);
	if (writer->chunk) {
		writer->chunk->last_time = writer->clock;
		atomic_store_explicit(&writer->chunk->end, (uintptr_t)writer->cursor,
				      memory_order_release);
		atomic_store_explicit(&writer->chunk->next, number, memory_order_release);
	} else {
		writer->slot->first_chunk = number;
	}
	writer->chunk = chunk;
	writer->cursor = chunk->words;
	writer->chunks_taken++;
	set_limit(writer);
}

uint64_t *writer_reserve(struct writer *writer, size_t words)
{
	if ((uintptr_t)(writer->cursor + words) >= limit_of(writer->chunk))
		start_chunk(writer);
	uint64_t *record = writer->cursor;
	writer->cursor += words;
	return record;
}

static struct ring_writer *claim_slot(void)
{
	struct ring *ring = session.ring;
	uint32_t began = ring->round;
	do {
		for (uint32_t i = 0; i < session.settings.writers; i++) {
			if (ring->writers[i].state != RING_FREE ||
			    !atomic_compare_exchange_strong(&ring->writers[i].state,
							    &(uint32_t){ RING_FREE }, RING_CLAIMED))
				continue;
			for (uint32_t used = ring->writers_used; used <= i;)
				atomic_compare_exchange_weak(&ring->writers_used, &used, i + 1);
			return &ring->writers[i];
		}
	} while (!ring->counters[RING_UNTRACED_THREADS] && ring->round - began < SLOT_PATIENCE &&
		 session_wait());
	return NULL;
}

static void found_image(struct ring_writer *slot)
{
	struct image *image = session.image;
	image->founder = (uint32_t)(slot - session.ring->writers);
	slot->image.pid =
		(struct ring_pid){ ring_pid_space(), image->pid ? image->pid : (uint32_t)getpid() };
	slot->image.began = ring_now(&session.settings);
	slot->image.flags = session.image_flags;
	module_program_path(slot->image.program, sizeof slot->image.program);
	session.image_flags |= RING_FORKED; /* only a child can come here again */
}

static struct writer *create_writer(void)
{
	struct image *image = session.image;
	struct writer_pages *pages = pages_map(sizeof *pages);
	struct ring_writer *slot = pages ? claim_slot() : NULL;
	if (!slot) {
		if (pages)
			pages_unmap(pages, sizeof *pages);
		return NULL;
	}
	struct writer *writer = &pages->writer;
	*writer = (struct writer){ .sole_writer = &image->sole_writer,
				   .stacks = &pages->stacks,
				   .slot = slot,
				   .next = image->writers,
				   .unloads_seen = image->unloads };
	stack_cache_init(writer->stacks);
	if (!image->writers)
		found_image(slot);
	slot->founder = image->founder;
	slot->chunks_drained = 0;
	ring_hold(&slot->thread);
	start_chunk(writer);
	slot->state = RING_READY;
	image->writers = writer;
	image->writer_count++;
	return writer;
}

/* Only the kernel knows when a thread has made its last call: libc frees after every destructor. */
static struct writer *inherit_writer(void)
{
	for (struct writer *writer = session.image->writers; writer; writer = writer->next) {
		pthread_mutex_t *thread = &writer->slot->thread;
		if (ring_holder_died(thread) && pthread_mutex_trylock(thread) == EOWNERDEAD) {
			pthread_mutex_consistent(thread);
			return writer;
		}
	}
	return NULL;
}

/* Drops the records that were begun and never published, and so the numbers that they defined. */
static void recover(struct writer *writer)
{
	writer->cursor = (uint64_t *)(writer->chunk->end & ~(uint64_t)RING_BUSY);
	stack_cache_forget(writer);
	writer->clock = 0;
	session_count(RING_MISSED_CALLS);
}

static struct writer *join(void)
{
	if (!session_is_open())
		return NULL;
	while (atomic_flag_test_and_set(&session.image->joining))
		sched_yield();
	struct writer *writer = inherit_writer();
	if (!writer)
		writer = create_writer();
	atomic_flag_clear(&session.image->joining);
	if (!writer) {
		session_count(RING_UNTRACED_THREADS);
		return NULL;
	}
	if (writer->chunk->end != (uintptr_t)writer->cursor)
		recover(writer);
	*writer_reserve(writer, 1) = trace_long(TRACE_THREAD, 0, (uint32_t)syscall(SYS_gettid));
	writer->chunk->end = (uintptr_t)writer->cursor;
	return writer;
}

static void offer_to_be_sole_writer(struct writer *writer)
{
	if (session.settings.use_tsc && !*writer->sole_writer &&
	    atomic_compare_exchange_strong(writer->sole_writer, &(struct writer *){ NULL }, writer))
		ring_now(&session.settings); /* for its fence */
}

static void refresh(struct writer *writer)
{
	uint32_t unloads = session.image->unloads;
	if (writer->unloads_seen != unloads) {
		writer->unloads_seen = unloads;
		stack_cache_forget(writer);
	}
	if ((uintptr_t)writer->cursor >= limit_of(writer->chunk))
		start_chunk(writer);
	else
		set_limit(writer);
	offer_to_be_sole_writer(writer);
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
		if (interrupted && session.ring)
			session_count(RING_MISSED_CALLS);
		return NULL;
	}

	int saved = errno;
	writer_caller = caller;
	writer_set_state(WRITER_RECORDING);
	session_start();
	struct writer *writer = own_writer;
	if (!writer || !writer->slot) /* a fork has zeroed it */
		writer = own_writer = join();
	else if (nested)
		recover(writer);
	if (writer)
		refresh(writer);
	if (writer && (writer->detached || session.image_flags & RING_SANITIZED))
		writer = NULL;
	writer_set_current(writer ? writer : &writer_states[WRITER_UNTRACED]);
	errno = saved;
	return writer;
}

uint64_t writer_ordered_time(struct writer *writer)
{
	uint64_t time = ring_now(&session.settings);
	if (atomic_load_explicit(writer->sole_writer, memory_order_acquire))
		*writer->sole_writer = NULL;
	return time;
}

static void put_time(struct writer *writer, uint64_t time)
{
	if (time <= writer->clock)
		return;
	*writer->cursor++ = trace_long(TRACE_TIME, 1, 0);
	*writer->cursor++ = writer->clock = time;
}

void writer_put_wide(struct writer *writer, uint64_t time, enum trace_long_kind kind,
		     uint32_t stack, const struct trace_wide *event)
{
	put_time(writer, time);
	*writer->cursor++ = trace_long(kind, sizeof *event / 8, stack);
	memcpy(writer->cursor, event, sizeof *event);
	writer->cursor += sizeof *event / 8;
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
	*writer->cursor++ = trace_short(tag, address, 0);
	if (tag == TRACE_ALLOC)
		*writer->cursor++ = (uint64_t)stack << 32 | size;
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
	session.image->unloads++;
	for (struct writer *writer = session.image->writers; writer; writer = writer->next)
		writer->limit = 0;
}
