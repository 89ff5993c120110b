#include "lib/ring/drain.h"

#include <string.h>
#include <utlist.h>

#include "lib/base/clock.h"
#include "lib/ring/drain_state.h"

/* Far longer than a store takes to reach another core. */
#define VISIBILITY_NS (100 * NS_PER_US)
#define LIVENESS_PERIOD_NS (5 * NS_PER_MS)
/* A thread that stays this long in one event has been stopped, and must not hold up other images.
 */
#define STUCK_NS (250 * NS_PER_MS)
/* The longest pause is shorter than the time in which a writer can fill its backlog. */
#define SHORTEST_PAUSE_NS NS_PER_MS
#define LONGEST_PAUSE_NS (4 * NS_PER_MS)

enum {
	CHUNKS_PER_WAKE = RING_BACKLOG / 4,
	BYTES_PER_WATERMARK = 96 << 10,
	QUIET_ROUND_BYTES = 32 << 10,
	BUSY_ROUND_BYTES = 512 << 10
};

struct drain *drain_new(const struct segment *segment, struct drain_client client)
{
	struct drain *drain = xmalloc(sizeof *drain);
	*drain = (struct drain){ segment,
				 client,
				 xcalloc(segment->settings.writers, sizeof *drain->readers),
				 .pid_space = ring_pid_space(),
				 .visibility = segment_ticks(segment, VISIBILITY_NS),
				 .liveness_period = segment_ticks(segment, LIVENESS_PERIOD_NS),
				 .stuck_after = segment_ticks(segment, STUCK_NS),
				 .now = segment->created.ticks };
	return drain;
}

void drain_free(struct drain *drain)
{
	free(drain->readers);
	free(drain);
}

/* NULL for a number that no writer would give. */
static const struct ring_chunk *find_chunk(struct drain *drain, uint32_t number)
{
	const struct segment *segment = drain->segment;
	if (number - 1 < RING_WINDOW_CHUNKS)
		return ring_first_window(segment->ring, &segment->settings) + (number - 1);
	if (number - 1 < ring_chunk_count(&segment->settings))
		return segment->overflow + (number - 1 - RING_WINDOW_CHUNKS);
	drain->damaged = true;
	return NULL;
}

static struct image_reader *start_image(struct drain *drain, const struct ring_slot *founder)
{
	const struct ring_chunk *chunk = find_chunk(drain, founder->first_chunk);
	if (!chunk)
		return NULL;
	struct ring_image facts;
	memcpy(&facts, chunk->words, sizeof facts);
	facts.program[RING_PATH - 1] = '\0';
	struct image_reader *image = xmalloc(sizeof *image), *other;
	*image = (struct image_reader){ .founder = founder,
					.pid = facts.pid,
					.began = facts.began,
					.watermark = drain->merged,
					.number = drain->image_count++,
					.forked = facts.flags & RING_FORKED,
					.end.time = facts.began };
	DL_FOREACH(drain->images, other)
	{
		if (memcmp(&other->pid, &image->pid, sizeof image->pid) == 0)
			endings_note_exec(other, image);
	}
	DL_APPEND(drain->images, image);
	drain->client.start(drain->client.context, image->number, &facts);
	return image;
}

static void admit(struct drain *drain, uint32_t index)
{
	const struct ring_slot *slots = drain->segment->ring->slots;
	struct slot_reader *reader = &drain->readers[index];
	if (reader->image || slots[index].state != RING_READY)
		return;
	uint32_t founder = slots[index].founder;
	if (founder >= drain->segment->settings.writers || slots[founder].founder != founder)
		return;
	if (founder != index)
		admit(drain, founder);
	struct image_reader *image = founder == index ? start_image(drain, &slots[index])
						      : drain->readers[founder].image;
	if (!image)
		return;
	*reader = (struct slot_reader){ image->readers,
					image,
					image->reader_count++,
					slots[index].first_chunk,
					.bytes_read =
						founder == index ? sizeof(struct ring_image) : 0,
					.complete_until = image->watermark };
	image->readers = reader;
}

static void admit_all(struct drain *drain)
{
	uint32_t used = drain->segment->ring->writers_used;
	for (uint32_t i = 0; i < used && i < drain->segment->settings.writers; i++)
		admit(drain, i);
}

static void release_chunk(struct drain *drain, struct slot_reader *reader, uint32_t next)
{
	const struct segment *segment = drain->segment;
	atomic_store_explicit(&ring_owners(segment->ring, &segment->settings)[reader->chunk - 1], 0,
			      memory_order_release);
	reader->chunk = next;
	reader->bytes_read = 0;
	if (++slot_of(drain, reader)->chunks_drained % CHUNKS_PER_WAKE == 0)
		segment_wake_writers(segment);
}

/* A thread that is in the middle of an event began it after whatever it wrote last. */
static void reach_end(struct drain *drain, struct slot_reader *reader, bool busy)
{
	reader->busy = busy && !reader->image->end.ending &&
		       !ring_holder_died(&slot_of(drain, reader)->thread);
	if (!reader->busy)
		raise_to(&reader->complete_until, drain->now - drain->visibility);
	else if (reader->wrote)
		raise_to(&reader->complete_until, drain->previous - drain->visibility);
	reader->chunks_left = 0;
}

/* Reads what is new in the writer's current chunk, and gives its size. */
static size_t read_chunk(struct drain *drain, struct slot_reader *reader)
{
	const struct ring_chunk *chunk = find_chunk(drain, reader->chunk);
	if (!chunk) {
		reach_end(drain, reader, false);
		return 0;
	}
	uint32_t next = chunk->next;
	uint64_t end = chunk->end - chunk->start;
	size_t from = reader->bytes_read, to = end & ~(uint64_t)7;
	if (to > sizeof chunk->words || to < from) {
		reader->chunk = 0;
		return 0;
	}
	if (to > from) {
		drain->client.records(drain->client.context, reader->image->number, reader->number,
				      &chunk->words[from / 8], (to - from) / 8);
		reader->wrote = reader->image->wrote = true;
	}
	reader->bytes_read = to;
	if (!next) {
		reach_end(drain, reader, end & RING_BUSY);
		return to - from;
	}
	/* The next event may be at the very same time. */
	raise_to(&reader->complete_until, chunk->last_time ? chunk->last_time - 1 : 0);
	release_chunk(drain, reader, next);
	reader->chunks_left--;
	return to - from;
}

static bool is_stuck(const struct drain *drain, const struct slot_reader *reader)
{
	return reader->busy && !reader->wrote &&
	       reader->complete_until + drain->stuck_after < drain->previous;
}

/* Gives the time past which this image lets no merge go. */
static uint64_t put_watermark(struct drain *drain, struct image_reader *image)
{
	/* A writer that has yet to be admitted began after this round did. */
	uint64_t watermark = drain->now - drain->visibility;
	bool stuck = false;
	for (struct slot_reader *reader = image->readers; reader; reader = reader->next) {
		lower_to(&watermark, reader->complete_until);
		stuck |= is_stuck(drain, reader);
	}
	if (image->wrote)
		image->last_read = ring_now(&drain->segment->settings);
	image->wrote = false;
	raise_to(&drain->last_activity, image->last_read);
	if (image->watermark < image->last_read && watermark > image->watermark &&
	    drain->client.watermark)
		drain->client.watermark(drain->client.context, image->number, watermark);
	raise_to(&image->watermark, watermark);
	if (image->end.ending)
		lower_to(&watermark, image->end.time - 1);
	return stuck ? UINT64_MAX : watermark;
}

static void put_watermarks(struct drain *drain)
{
	uint64_t time = drain->now - drain->visibility;
	for (struct image_reader *image = drain->images; image; image = image->next)
		lower_to(&time, put_watermark(drain, image));
	if (drain->merged < drain->last_activity && time > drain->merged && drain->client.merge)
		drain->client.merge(drain->client.context, time);
	raise_to(&drain->merged, time);
}

static struct slot_reader *furthest_behind(const struct drain *drain)
{
	struct slot_reader *behind = NULL;
	for (const struct image_reader *image = drain->images; image; image = image->next) {
		for (struct slot_reader *reader = image->readers; reader; reader = reader->next) {
			if (reader->chunks_left &&
			    (reader->complete_until < drain->now || image->end.ending) &&
			    (!behind || reader->complete_until < behind->complete_until))
				behind = reader;
		}
	}
	return behind;
}

/* The writers are read side by side, so that a lane can merge them while they are in the cache. */
static size_t read_all(struct drain *drain)
{
	size_t bytes = 0, marked = 0;
	for (const struct image_reader *image = drain->images; image; image = image->next) {
		for (struct slot_reader *reader = image->readers; reader; reader = reader->next) {
			reader->chunks_left = RING_BACKLOG + 1;
			reader->wrote = reader->busy = false;
			bytes += read_chunk(drain, reader);
		}
	}
	for (struct slot_reader *reader; (reader = furthest_behind(drain));) {
		bytes += read_chunk(drain, reader);
		if (bytes - marked >= BYTES_PER_WATERMARK) {
			put_watermarks(drain);
			marked = bytes;
		}
	}
	return bytes;
}

static void release_slots(struct drain *drain, const struct image_reader *image)
{
	const struct segment *segment = drain->segment;
	_Atomic uint32_t *owners = ring_owners(segment->ring, &segment->settings);
	for (struct slot_reader *reader = image->readers; reader; reader = reader->next) {
		size_t index = (size_t)(reader - drain->readers);
		for (uint32_t i = 0; i < ring_chunk_count(&segment->settings); i++) {
			if (atomic_load_explicit(&owners[i], memory_order_relaxed) == index + 1)
				owners[i] = 0;
		}
		reader->image = NULL;
		slot_of(drain, reader)->state = RING_FREE;
	}
}

static void end_image(struct drain *drain, struct image_reader *image)
{
	drain->last_activity = ring_now(&drain->segment->settings);
	lower_to(&image->end.time, drain->last_activity);
	drain->client.end(drain->client.context, image->number, &image->end);
	if (!drain->segment->ring->closed)
		release_slots(drain, image);
	DL_DELETE(drain->images, image);
	free(image);
}

/* Endings are found first, so that all that those images wrote is read before they are closed. */
static size_t run_round(struct drain *drain, bool last)
{
	drain->previous = drain->now;
	drain->now = ring_now(&drain->segment->settings);
	admit_all(drain);
	endings_find(drain, last);
	if (!last)
		admit_all(drain);
	size_t bytes = read_all(drain);
	struct image_reader *image, *following;
	DL_FOREACH_SAFE(drain->images, image, following)
	{
		if (image->end.ending)
			end_image(drain, image);
	}
	put_watermarks(drain);
	segment_wake_writers(drain->segment);
	return bytes;
}

size_t drain_round(struct drain *drain)
{
	return run_round(drain, false);
}

void drain_catch_up(struct drain *drain)
{
	uint64_t visible = ring_now(&drain->segment->settings) + drain->visibility;
	do
		run_round(drain, false);
	while (drain->now <= visible);
}

bool drain_is_busy(const struct drain *drain, uint32_t process)
{
	const struct image_reader *image;
	DL_SEARCH_SCALAR(drain->images, image, number, process);
	for (const struct slot_reader *reader = image ? image->readers : NULL; reader;
	     reader = reader->next) {
		if (reader->busy)
			return true;
	}
	return false;
}

bool drain_is_leaving(const struct drain *drain, uint32_t process)
{
	const struct image_reader *image;
	DL_SEARCH_SCALAR(drain->images, image, number, process);
	return !image || image->founder->leaving;
}

bool drain_process_of(const struct drain *drain, uint32_t slot, uint32_t *process)
{
	if (slot >= drain->segment->settings.writers || !drain->readers[slot].image)
		return false;
	*process = drain->readers[slot].image->number;
	return true;
}

int64_t drain_pause_ns(size_t bytes, int64_t last_pause_ns)
{
	if (bytes >= BUSY_ROUND_BYTES)
		return 0;
	if (bytes >= QUIET_ROUND_BYTES || !last_pause_ns)
		return SHORTEST_PAUSE_NS;
	return last_pause_ns < LONGEST_PAUSE_NS / 2 ? 2 * last_pause_ns : LONGEST_PAUSE_NS;
}

bool drain_finish(struct drain *drain)
{
	segment_close(drain->segment);
	run_round(drain, true);
	return !drain->damaged;
}
