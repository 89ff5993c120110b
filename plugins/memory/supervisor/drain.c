#include "plugins/memory/supervisor/drain.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <utlist.h>

#include "lib/base/clock.h"

/* Far longer than a store takes to reach another core. */
#define VISIBILITY_NS (100 * NS_PER_US)
#define LIVENESS_PERIOD_NS (5 * NS_PER_MS)
enum { CHUNKS_PER_WAKE = RING_BACKLOG / 4, BYTES_PER_WATERMARK = 96 << 10 };

/* The supervisor's side of a ring_writer. */
struct reader {
	struct reader *next;
	struct process *process; /* NULL while the slot is not in use */
	uint32_t number, chunk;
	size_t bytes_read; /* of that chunk */
	uint64_t complete_until; /* every event up to this time has been read */
	uint32_t chunks_left; /* in this round: no more than a backlog can be older than it */
	bool wrote; /* since the last round */
};

struct process {
	struct process *prev, *next;
	struct reader *readers;
	struct ring_pid pid;
	uint64_t began, watermark, last_read;
	uint32_t number, reader_count;
	bool forked;
	enum trace_ending ending; /* 0 while it runs */
};

struct drain {
	const struct segment *segment;
	struct feed feed;
	struct coverage *coverage;
	struct reader *readers; /* by slot */
	struct process *processes;
	uint32_t process_count;
	uint64_t pid_space, visibility, liveness_period;
	uint64_t now, previous, liveness_checked; /* when rounds began */
};

static uint64_t to_ticks(const struct trace_header *header, int64_t ns)
{
	return ((uint64_t)ns << 32) / header->ns_per_tick_q32;
}

struct drain *drain_new(const struct segment *segment, const struct trace_header *header,
			struct feed feed, struct coverage *coverage)
{
	struct drain *drain = xmalloc(sizeof *drain);
	*drain = (struct drain){ segment,
				 feed,
				 coverage,
				 xcalloc(segment->settings.writers, sizeof *drain->readers),
				 .pid_space = ring_pid_space(),
				 .visibility = to_ticks(header, VISIBILITY_NS),
				 .liveness_period = to_ticks(header, LIVENESS_PERIOD_NS),
				 .now = header->origin };
	return drain;
}

void drain_free(struct drain *drain)
{
	free(drain->readers);
	free(drain);
}

/* An image that was not forked replaces the one before it under the same pid. */
static void note_exec(struct process *earlier, struct process *later)
{
	if (earlier->began > later->began)
		note_exec(later, earlier);
	else if (!later->forked)
		earlier->ending = TRACE_REPLACED;
}

static struct process *start_process(struct drain *drain, const struct ring_image *shared)
{
	struct ring_image image = *shared;
	image.program[RING_PATH - 1] = '\0';
	struct process *process = xmalloc(sizeof *process), *other;
	*process = (struct process){ .pid = image.pid,
				     .began = image.began,
				     .number = drain->process_count++,
				     .forked = image.flags & RING_FORKED };
	DL_FOREACH(drain->processes, other)
	{
		if (memcmp(&other->pid, &process->pid, sizeof process->pid) == 0)
			note_exec(other, process);
	}
	DL_APPEND(drain->processes, process);
	coverage_image(drain->coverage, &image);

	size_t length = strlen(image.program);
	uint32_t size = feed_size(sizeof(struct trace_process), length);
	AUTO_FREE struct trace_process *payload = xcalloc(1, size);
	payload->pid = (uint32_t)image.pid.number;
	payload->flags = process->forked ? TRACE_FORKED : 0;
	memcpy(payload->program, image.program, length);
	feed_put(&drain->feed,
		 (struct trace_chunk){ TRACE_CHUNK_PROCESS, size, process->number, 0, image.began },
		 payload);
	return process;
}

static void admit(struct drain *drain, uint32_t index)
{
	struct ring_writer *slots = drain->segment->ring->writers;
	struct reader *reader = &drain->readers[index];
	if (reader->process || slots[index].state != RING_READY)
		return;
	uint32_t founder = slots[index].founder;
	if (founder >= drain->segment->settings.writers || slots[founder].founder != founder)
		return;
	if (founder != index)
		admit(drain, founder);
	struct process *process = founder == index ? start_process(drain, &slots[index].image)
						   : drain->readers[founder].process;
	if (!process)
		return;
	*reader = (struct reader){ process->readers, process, process->reader_count++,
				   slots[index].first_chunk, .complete_until = process->watermark };
	process->readers = reader;
}

static void admit_all(struct drain *drain)
{
	uint32_t used = drain->segment->ring->writers_used;
	for (uint32_t i = 0; i < used && i < drain->segment->settings.writers; i++)
		admit(drain, i);
}

static void release_chunk(struct drain *drain, struct reader *reader, uint32_t next)
{
	const struct segment *segment = drain->segment;
	atomic_store_explicit(&ring_owners(segment->ring, &segment->settings)[reader->chunk - 1], 0,
			      memory_order_release);
	reader->chunk = next;
	reader->bytes_read = 0;
	if (++segment->ring->writers[reader - drain->readers].chunks_drained % CHUNKS_PER_WAKE == 0)
		segment_wake_writers(segment);
}

static void advance(struct reader *reader, uint64_t time)
{
	if (time > reader->complete_until)
		reader->complete_until = time;
}

/* An idle or dead thread holds nothing back. One that is in the middle of an event began it after
 * whatever it wrote last. */
static void catch_up(struct drain *drain, struct reader *reader, bool busy)
{
	const struct ring_writer *slot = &drain->segment->ring->writers[reader - drain->readers];
	if (!busy || ring_holder_died(&slot->thread))
		advance(reader, drain->now - drain->visibility);
	else if (reader->wrote)
		advance(reader, drain->previous - drain->visibility);
	reader->chunks_left = 0;
}

/* Reads what is new in the writer's current chunk, and gives its size. */
static size_t read_chunk(struct drain *drain, struct reader *reader)
{
	const struct segment *segment = drain->segment;
	if (reader->chunk - 1 >= ring_chunk_count(&segment->settings)) {
		coverage_damage(drain->coverage);
		catch_up(drain, reader, false);
		return 0;
	}
	const struct ring_chunk *chunk =
		ring_chunk(segment->ring, &segment->settings, reader->chunk);
	uint32_t next = chunk->next;
	uint64_t end = chunk->end - chunk->start;
	size_t from = reader->bytes_read, to = end & ~(uint64_t)7;
	if (to > sizeof chunk->words || to < from) {
		reader->chunk = 0;
		return 0;
	}
	if (to > from)
		feed_put(&drain->feed,
			 (struct trace_chunk){ TRACE_CHUNK_RECORDS, (uint32_t)(to - from),
					       reader->process->number, reader->number },
			 &chunk->words[from / 8]);
	reader->wrote |= to > from;
	reader->bytes_read = to;
	if (!next) {
		catch_up(drain, reader, end & RING_BUSY);
		return to - from;
	}
	/* The next event may be at the very same time. */
	advance(reader, chunk->last_time ? chunk->last_time - 1 : 0);
	release_chunk(drain, reader, next);
	reader->chunks_left--;
	return to - from;
}

static void put_watermark(struct drain *drain, struct process *process)
{
	/* A writer that has yet to be admitted began after this round did. */
	uint64_t watermark = drain->now - drain->visibility;
	for (struct reader *reader = process->readers; reader; reader = reader->next) {
		if (reader->complete_until < watermark)
			watermark = reader->complete_until;
	}
	if (watermark <= process->watermark)
		return;
	process->watermark = watermark;
	feed_put(&drain->feed,
		 (struct trace_chunk){ TRACE_CHUNK_WATERMARK, 0, process->number, 0, watermark },
		 NULL);
}

static struct reader *furthest_behind(const struct drain *drain, const struct process *process)
{
	struct reader *behind = NULL;
	for (struct reader *reader = process->readers; reader; reader = reader->next) {
		if (reader->chunks_left &&
		    (!behind || reader->complete_until < behind->complete_until))
			behind = reader;
	}
	return behind && (behind->complete_until < drain->now || process->ending) ? behind : NULL;
}

/* The writers are read side by side, so that the analyser merges while its copy is in the cache. */
static size_t read_process(struct drain *drain, struct process *process)
{
	size_t bytes = 0, marked = 0;
	for (struct reader *reader = process->readers; reader; reader = reader->next) {
		reader->chunks_left = RING_BACKLOG + 1;
		reader->wrote = false;
		bytes += read_chunk(drain, reader);
	}
	for (struct reader *reader; (reader = furthest_behind(drain, process));) {
		bytes += read_chunk(drain, reader);
		if (bytes - marked >= BYTES_PER_WATERMARK) {
			put_watermark(drain, process);
			marked = bytes;
		}
	}
	if (bytes)
		process->last_read = ring_now(&drain->segment->settings);
	if (process->watermark < process->last_read)
		put_watermark(drain, process);
	return bytes;
}

static void release_slots(struct drain *drain, const struct process *process)
{
	const struct segment *segment = drain->segment;
	_Atomic uint32_t *owners = ring_owners(segment->ring, &segment->settings);
	for (struct reader *reader = process->readers; reader; reader = reader->next) {
		size_t index = (size_t)(reader - drain->readers);
		for (uint32_t i = 0; i < ring_chunk_count(&segment->settings); i++) {
			if (atomic_load_explicit(&owners[i], memory_order_relaxed) == index + 1)
				owners[i] = 0;
		}
		reader->process = NULL;
		segment->ring->writers[index].state = RING_FREE;
	}
}

static void end_process(struct drain *drain, struct process *process)
{
	uint64_t time = ring_now(&drain->segment->settings);
	_Alignas(8) struct trace_end end = { process->ending };
	feed_put(&drain->feed,
		 (struct trace_chunk){ TRACE_CHUNK_END, sizeof(struct trace_end), process->number,
				       0, time },
		 &end);
	if (!drain->segment->ring->closed)
		release_slots(drain, process);
	DL_DELETE(drain->processes, process);
	free(process);
}

static bool is_gone(const struct drain *drain, const struct process *process)
{
	return process->pid.space == drain->pid_space && kill((pid_t)process->pid.number, 0) != 0 &&
	       errno == ESRCH;
}

/* This also sees a zombie, and a process in another pid namespace. */
static bool has_lost_its_threads(const struct drain *drain, const struct process *process)
{
	for (const struct reader *reader = process->readers; reader; reader = reader->next) {
		if (!ring_holder_died(
			    &drain->segment->ring->writers[reader - drain->readers].thread))
			return false;
	}
	return true;
}

static void find_ended(struct drain *drain, bool last)
{
	struct process *process;
	drain->liveness_checked = drain->now;
	DL_FOREACH(drain->processes, process)
	{
		if (process->ending)
			continue;
		if (is_gone(drain, process) || (last && has_lost_its_threads(drain, process)))
			process->ending = TRACE_EXITED;
		else if (last)
			process->ending = TRACE_LEFT_RUNNING;
	}
}

/* Endings are found first, so that all that those processes wrote is read before they are closed.
 */
static size_t run_round(struct drain *drain, bool last)
{
	drain->previous = drain->now;
	drain->now = ring_now(&drain->segment->settings);
	admit_all(drain);
	if (last || drain->now - drain->liveness_checked > drain->liveness_period)
		find_ended(drain, last);
	admit_all(drain);
	coverage_launches(drain->coverage, last);

	size_t bytes = 0;
	struct process *process, *following;
	DL_FOREACH_SAFE(drain->processes, process, following)
	{
		if (process->ending == TRACE_EXITED &&
		    coverage_was_replaced(drain->coverage, process->pid, process->began))
			process->ending = TRACE_REPLACED;
		if (last && !process->ending)
			process->ending = TRACE_LEFT_RUNNING;
		bytes += read_process(drain, process);
		if (process->ending)
			end_process(drain, process);
	}
	segment_wake_writers(drain->segment);
	return bytes;
}

size_t drain_round(struct drain *drain)
{
	return run_round(drain, false);
}

void drain_finish(struct drain *drain)
{
	segment_close(drain->segment);
	run_round(drain, true);
}
