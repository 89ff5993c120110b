/* Threads claim slots and chunks, and hand their writers on. */
#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

#include "lib/ring/link.h"

enum { PATIENCE_ROUNDS = 20 }; /* in which the slots and chunks of ended processes come back */

static struct ring_chunk discarded;
static uint64_t family;

static bool address_space_is_limited(void)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* The lowest free chunk, so that few pages are ever mapped or touched. 0 if there is none. */
static uint32_t claim_chunk(const struct ring_writer *writer, bool *is_out_of_reach)
{
	_Atomic uint32_t *owners = ring_owners(ring_link.ring, &ring_link.settings);
	uint32_t owner = (uint32_t)(writer->slot - ring_link.ring->slots) + 1;
	uint32_t backlog = writer->chunks_taken - writer->slot->chunks_drained;
	*is_out_of_reach = false;
	for (uint32_t i = 0; backlog < RING_BACKLOG && i < ring_chunk_count(&ring_link.settings);
	     i++) {
		if (i % RING_WINDOW_CHUNKS == 0 && !ring_window(i / RING_WINDOW_CHUNKS)) {
			/* It is better to wait than to take room that the program may need. */
			if (backlog > 1 && address_space_is_limited())
				return 0;
			if (!ring_map_window(i / RING_WINDOW_CHUNKS)) {
				*is_out_of_reach = backlog <= 1;
				return 0;
			}
		}
		if (!atomic_load_explicit(&owners[i], memory_order_relaxed) &&
		    atomic_compare_exchange_strong(&owners[i], &(uint32_t){ 0 }, owner))
			return i + 1;
	}
	return 0;
}

/* 0 if the writer must give up. */
static uint32_t await_chunk(const struct ring_writer *writer)
{
	for (unsigned failures = 0; !writer->detached && ring_is_open();
	     ring_await_round(ring_link.ring->round)) {
		bool is_out_of_reach;
		uint32_t number = claim_chunk(writer, &is_out_of_reach);
		if (number)
			return number;
		if (is_out_of_reach && ++failures > PATIENCE_ROUNDS) {
			ring_link.ring->untraced_threads++;
			break;
		}
	}
	return 0;
}

static uintptr_t limit_of(const struct ring_chunk *chunk)
{
	return (uintptr_t)&chunk->words[RING_CHUNK_WORDS - RING_EVENT_WORDS];
}

/* ring_interrupt zeroes the limit from another thread, and that must not be undone. */
static void set_limit(struct ring_writer *writer)
{
	writer->limit = limit_of(writer->chunk);
	if (writer->detached || writer->interruptions_seen != ring_link.process->interruptions)
		writer->limit = 0;
}

static void start_chunk(struct ring_writer *writer)
{
	uint32_t number = await_chunk(writer);
	struct ring_chunk *chunk = &discarded;
	if (number)
		chunk = ring_window((number - 1) / RING_WINDOW_CHUNKS) +
			(number - 1) % RING_WINDOW_CHUNKS;
	writer->detached = !number;
	chunk->start = (uintptr_t)chunk->words;
	atomic_store_explicit(&chunk->end, chunk->start, memory_order_relaxed);
	atomic_store_explicit(&chunk->next, 0, memory_order_relaxed);
	if (writer->chunk) {
		writer->chunk->last_time = writer->clock;
		ring_publish(writer);
		atomic_store_explicit(&writer->chunk->next, number, memory_order_release);
	} else {
		writer->slot->first_chunk = number;
	}
	writer->chunk = chunk;
	writer->cursor = chunk->words;
	writer->chunks_taken++;
	set_limit(writer);
}

uint64_t *ring_reserve(struct ring_writer *writer, size_t words)
{
	if ((uintptr_t)(writer->cursor + words) >= limit_of(writer->chunk))
		start_chunk(writer);
	uint64_t *record = writer->cursor;
	writer->cursor += words;
	return record;
}

bool ring_drop_unpublished(struct ring_writer *writer)
{
	if (writer->detached || writer->chunk->end == (uintptr_t)writer->cursor)
		return false;
	writer->cursor = (uint64_t *)(writer->chunk->end & ~(uint64_t)RING_BUSY);
	ring_publish(writer);
	return true;
}

bool ring_refresh(struct ring_writer *writer)
{
	uint32_t interruptions = ring_link.process->interruptions;
	bool was_interrupted = writer->interruptions_seen != interruptions;
	writer->interruptions_seen = interruptions;
	if ((uintptr_t)writer->cursor >= limit_of(writer->chunk))
		start_chunk(writer);
	else
		set_limit(writer);
	if (ring_link.settings.use_tsc && !*writer->sole_writer &&
	    atomic_compare_exchange_strong(writer->sole_writer, &(struct ring_writer *){ NULL },
					   writer))
		ring_now(&ring_link.settings); /* for its fence */
	return was_interrupted;
}

void ring_interrupt(void)
{
	ring_link.process->interruptions++;
	for (struct ring_writer *writer = ring_link.process->writers; writer; writer = writer->next)
		writer->limit = 0;
}

uint64_t ring_ordered_time(struct ring_writer *writer)
{
	uint64_t time = ring_now(&ring_link.settings);
	if (atomic_load_explicit(writer->sole_writer, memory_order_acquire))
		*writer->sole_writer = NULL;
	return time;
}

static struct ring_slot *claim_slot(void)
{
	struct ring *ring = ring_link.ring;
	uint32_t began = ring->round;
	do {
		for (uint32_t i = 0; i < ring_link.settings.writers; i++) {
			if (ring->slots[i].state != RING_FREE ||
			    !atomic_compare_exchange_strong(&ring->slots[i].state,
							    &(uint32_t){ RING_FREE }, RING_CLAIMED))
				continue;
			for (uint32_t used = ring->writers_used; used <= i;)
				atomic_compare_exchange_weak(&ring->writers_used, &used, i + 1);
			return &ring->slots[i];
		}

	} while (!ring->untraced_threads && ring->round - began < PATIENCE_ROUNDS &&
		 ring_await_round(ring->round));
	return NULL;
}

static void describe_image(struct ring_writer *writer)
{
	struct ring_process *process = ring_link.process;
	struct ring_image *image = (void *)ring_reserve(writer, sizeof *image / sizeof(uint64_t));
	if (!process->pid) /* after a fork that ran no handler */
		ring_note_fork();
	process->founder = (uint32_t)(writer->slot - ring_link.ring->slots);
	image->pid = (struct ring_pid){ ring_pid_space(), process->pid };
	image->began = ring_now(&ring_link.settings);
	family = family ?: image->began;
	image->family = family;
	image->flags = ring_link.image_flags;
	image->fork_number = ring_link.fork_number;
	ring_program_path(image->program, sizeof image->program);
	ring_publish(writer);
	ring_link.image_flags |= RING_FORKED; /* only a child can come here again */
	ring_link.fork_number = 0;
}

static struct ring_writer *create_writer(size_t size)
{
	struct ring_process *process = ring_link.process;
	struct ring_writer *writer = ring_map_private(size);
	struct ring_slot *slot = writer ? claim_slot() : NULL;
	if (!slot) {
		if (writer)
			ring_unmap_private(writer, size);
		ring_link.ring->untraced_threads++;
		return NULL;
	}
	*writer = (struct ring_writer){ .sole_writer = &process->sole_writer,
					.slot = slot,
					.next = process->writers,
					.interruptions_seen = process->interruptions };
	slot->chunks_drained = 0;
	slot->leaving = 0;
	start_chunk(writer);
	if (writer->detached) {
		slot->state = RING_FREE;
		ring_unmap_private(writer, size);
		return NULL;
	}
	if (!process->writers)
		describe_image(writer);
	slot->founder = process->founder;
	ring_lock_for_life(&slot->thread);
	slot->state = RING_READY;
	process->writers = writer;
	process->writer_count++;
	return writer;
}

/* Only the kernel knows when a thread has made its last call: libc frees after every destructor. */
static struct ring_writer *inherit_writer(void)
{
	for (struct ring_writer *writer = ring_link.process->writers; writer;
	     writer = writer->next) {
		pthread_mutex_t *thread = &writer->slot->thread;
		if (ring_holder_died(thread) && pthread_mutex_trylock(thread) == EOWNERDEAD) {
			pthread_mutex_consistent(thread);
			return writer;
		}
	}
	return NULL;
}

struct ring_writer *ring_join(size_t size)
{
	if (!ring_is_open())
		return NULL;
	while (atomic_flag_test_and_set(&ring_link.process->joining))
		sched_yield();
	struct ring_writer *writer = inherit_writer() ?: create_writer(size);
	atomic_flag_clear(&ring_link.process->joining);
	return writer;
}
