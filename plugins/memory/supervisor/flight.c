#include "plugins/memory/supervisor/flight.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)(*(const uint64_t *)(key) % 1000003))
#include <uthash.h>
#include <utlist.h>

#include "lib/base/alloc.h"

enum {
	LARGEST_EVENT = 8 + sizeof(struct trace_wide),
	LARGEST_PIECE = 16 << 10,
	PIECES_IN_CAPACITY = 16,
	GAP_WORDS = 4
};

const char *const flight_policy_names[] = { "overwrite_oldest", "stop_when_full" };

/* Consecutive records of one writer: the unit in which room is made. */
struct piece {
	struct piece *prev, *next;
	uint64_t clock; /* before its first record */
	uint64_t first_event, last_event;
	size_t events, event_bytes, count;
	uint64_t words[];
};

struct track {
	UT_hash_handle hh;
	uint64_t key;
	uint32_t process, writer;
	struct piece *pieces;
	uint64_t clock, lost;
	bool stopped;
};

struct ending {
	struct trace_chunk chunk;
	struct trace_end end;
};

struct flight {
	struct feed output;
	enum flight_policy policy;
	size_t capacity, piece_bytes, held_bytes;
	struct track *tracks;
	struct ending *endings;
	size_t ending_count;
	uint64_t keep_from, keep_before; /* the times of the events that are kept */
	uint64_t observed, retained, retained_bytes;
};

struct flight *flight_new(size_t capacity, enum flight_policy policy, struct feed output)
{
	struct flight *flight = xmalloc(sizeof *flight);
	size_t piece = capacity / PIECES_IN_CAPACITY;
	*flight = (struct flight){ output, policy, capacity,
				   piece < LARGEST_PIECE ? piece : LARGEST_PIECE,
				   .keep_before = UINT64_MAX };
	return flight;
}

struct record {
	size_t words;
	bool is_event, is_time, needs_time;
};

/* Measures a record and moves the clock past it. One that overruns is left for the analyser. */
static struct record scan(const uint64_t *words, size_t available, uint64_t *clock)
{
	enum trace_long_kind kind = trace_long_kind(words[0]);
	struct record record = { trace_tag(words[0]) == TRACE_ALLOC ? 2 : 1, true };
	if (trace_tag(words[0]) == TRACE_LONG) {
		record.words += trace_long_words(words[0]);
		record.is_event = trace_is_long_event(kind);
		record.needs_time = !record.is_event && trace_is_timed(kind);
		record.is_time = kind == TRACE_TIME && record.words == 2;
	} else {
		*clock += trace_delta(words[0]);
	}
	if (record.words > available)
		return (struct record){ available };
	if (record.is_time)
		*clock = words[1];
	return record;
}

static void put_records(struct flight *flight, const struct track *track, const uint64_t *words,
			size_t count)
{
	if (count)
		feed_put(&flight->output,
			 (struct trace_chunk){ TRACE_CHUNK_RECORDS, (uint32_t)(count * 8),
					       track->process, track->writer },
			 words);
}

static size_t add_gap(struct track *track, uint64_t *words)
{
	if (!track->lost)
		return 0;
	words[0] = trace_long(TRACE_LOST, 1, 0);
	words[1] = track->lost;
	track->lost = 0;
	return 2;
}

/* Passes on the definitions of a piece, and those of its events that are kept. */
static void pass_on(struct flight *flight, struct track *track, const struct piece *piece)
{
	AUTO_FREE uint64_t *kept = xmalloc((3 * piece->count + GAP_WORDS) * sizeof *kept);
	size_t count = 0;
	uint64_t clock = piece->clock;
	bool resumed = false;
	for (size_t i = 0; i < piece->count;) {
		uint64_t before = clock;
		struct record record = scan(&piece->words[i], piece->count - i, &clock);
		bool keep = record.is_event
				    ? clock >= flight->keep_from && clock < flight->keep_before
				    : !record.is_time || resumed;
		if (record.is_event && keep && !resumed) {
			count += add_gap(track, &kept[count]);
			kept[count++] = trace_long(TRACE_TIME, 1, 0);
			kept[count++] = before;
			resumed = true;
		}
		if (record.needs_time && !resumed) {
			kept[count++] = trace_long(TRACE_TIME, 1, 0);
			kept[count++] = clock;
		}
		if (keep) {
			memcpy(&kept[count], &piece->words[i], record.words * 8);
			count += record.words;
		}
		if (record.is_event) {
			track->lost += !keep;
			flight->retained += keep;
			flight->retained_bytes += keep ? record.words * 8 : 0;
		}
		i += record.words;
	}
	put_records(flight, track, kept, count);
}

static void remove_piece(struct flight *flight, struct track *track, struct piece *piece)
{
	flight->held_bytes -= piece->event_bytes;
	DL_DELETE(track->pieces, piece);
	free(piece);
}

static void overwrite_oldest(struct flight *flight)
{
	struct track *oldest = NULL;
	for (struct track *track = flight->tracks; track; track = track->hh.next) {
		if (track->pieces &&
		    (!oldest || track->pieces->last_event < oldest->pieces->last_event))
			oldest = track;
	}
	if (!oldest)
		return;
	if (oldest->pieces->events && oldest->pieces->last_event >= flight->keep_from)
		flight->keep_from = oldest->pieces->last_event + 1;
	pass_on(flight, oldest, oldest->pieces);
	remove_piece(flight, oldest, oldest->pieces);
}

/* Not always the piece that came last, since threads are drained in turn. */
static void drop_newest(struct flight *flight)
{
	struct track *newest = NULL;
	for (struct track *track = flight->tracks; track; track = track->hh.next) {
		if (track->pieces && (!newest || track->pieces->prev->first_event >
							 newest->pieces->prev->first_event))
			newest = track;
	}
	if (!newest)
		return;
	struct piece *piece = newest->pieces->prev;
	if (piece->first_event < flight->keep_before)
		flight->keep_before = piece->first_event;
	newest->lost += piece->events;
	newest->stopped = true;
	remove_piece(flight, newest, piece);
}

/* Takes one piece from the start of the words, and gives its length. */
static size_t add_piece(struct flight *flight, struct track *track, const uint64_t *words,
			size_t available)
{
	struct piece shape = { .clock = track->clock, .first_event = track->clock };
	while (shape.count < available && shape.event_bytes < flight->piece_bytes) {
		struct record record =
			scan(&words[shape.count], available - shape.count, &track->clock);
		shape.count += record.words;
		if (record.is_event && !shape.events++)
			shape.first_event = track->clock;
		shape.event_bytes += record.is_event ? record.words * 8 : 0;
	}
	shape.last_event = track->clock;
	flight->observed += shape.events;
	track->stopped |= shape.first_event >= flight->keep_before;
	if (track->stopped) {
		track->lost += shape.events;
		return shape.count;
	}
	struct piece *piece = xmalloc(sizeof *piece + shape.count * 8);
	*piece = shape;
	memcpy(piece->words, words, shape.count * 8);
	DL_APPEND(track->pieces, piece);
	flight->held_bytes += piece->event_bytes;
	return shape.count;
}

static void add_records(struct flight *flight, const struct trace_chunk *chunk,
			const uint64_t *words)
{
	uint64_t key = (uint64_t)chunk->process << 32 | chunk->writer;
	struct track *track;
	HASH_FIND(hh, flight->tracks, &key, sizeof key, track);
	if (!track) {
		track = xmalloc(sizeof *track);
		*track = (struct track){ .key = key, chunk->process, chunk->writer };
		HASH_ADD(hh, flight->tracks, key, sizeof key, track);
	}
	for (size_t done = 0, count = chunk->size / 8; done < count;) {
		done += add_piece(flight, track, words + done, count - done);
		while (flight->held_bytes > flight->capacity)
			(flight->policy == FLIGHT_STOP_WHEN_FULL ? drop_newest
								 : overwrite_oldest)(flight);
	}
}

static void put(void *context, const struct trace_chunk *chunk, const void *payload)
{
	struct flight *flight = context;
	if (chunk->kind == TRACE_CHUNK_RECORDS)
		add_records(flight, chunk, payload);
	else if (chunk->kind == TRACE_CHUNK_END)
		*ARRAY_ADD(flight->endings, flight->ending_count) =
			(struct ending){ *chunk, *(const struct trace_end *)payload };
	else if (chunk->kind != TRACE_CHUNK_WATERMARK && chunk->kind != TRACE_CHUNK_MERGE)
		feed_put(&flight->output, *chunk, payload);
}

struct feed flight_input(struct flight *flight)
{
	return (struct feed){ put, flight };
}

static void put_report(struct flight *flight)
{
	uint64_t lost = flight->observed - flight->retained;
	uint64_t dropped = flight->policy == FLIGHT_STOP_WHEN_FULL ? lost : 0;
	_Alignas(8) char report[1024] = "";
	int length = snprintf(report, sizeof report,
			      "{\"schema\":\"tracy.flight/v0\",\"policy\":\"%s\",\"state\":\"%s\","
			      "\"capacity_bytes\":%zu,\"retained_bytes\":%" PRIu64
			      ",\"event_capacity_bytes\":%d,"
			      "\"writer_capacity_bytes\":%zu,\"observed_events\":%" PRIu64
			      ",\"stored_events\":%" PRIu64 ",\"retained_events\":%" PRIu64
			      ",\"overwritten_events\":%" PRIu64 ",\"dropped_events\":%" PRIu64
			      ",\"oversized_events\":0,\"partial_event_bytes\":0,"
			      "\"discarding_oversized_event\":false}",
			      flight_policy_names[flight->policy], dropped ? "full" : "accepting",
			      flight->capacity, flight->retained_bytes, (int)LARGEST_EVENT,
			      flight->piece_bytes, flight->observed, flight->observed - dropped,
			      flight->retained, lost - dropped, dropped);
	feed_put(&flight->output,
		 (struct trace_chunk){ TRACE_CHUNK_FLIGHT, feed_size(0, (uint64_t)length) },
		 report);
}

static void flush_track(struct flight *flight, struct track *track)
{
	while (track->pieces) {
		pass_on(flight, track, track->pieces);
		remove_piece(flight, track, track->pieces);
	}
	uint64_t gap[GAP_WORDS];
	put_records(flight, track, gap, add_gap(track, gap));
}

void flight_finish(struct flight *flight)
{
	struct track *track = flight->tracks;
	HASH_CLEAR(hh, flight->tracks);
	for (struct track *next; track; track = next) {
		next = track->hh.next;
		flush_track(flight, track);
		free(track);
	}
	for (size_t i = 0; i < flight->ending_count; i++) {
		/* What was live when the recorder stopped may well have been freed. */
		struct ending *ending = &flight->endings[i];
		if (ending->chunk.time > flight->keep_before) {
			ending->chunk.time = flight->keep_before;
			ending->end.ending = TRACE_LEFT_RUNNING;
		}
		feed_put(&flight->output, ending->chunk, &ending->end);
	}
	put_report(flight);
	free(flight->endings);
	free(flight);
}
