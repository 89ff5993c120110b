#include "core/record/timeline.h"

#include <math.h>
#include <string.h>

#include "core/record/codec.h"
#include "lib/base/compressed.h"
#include "lib/base/file.h"

enum { ITEMS_PER_LINE = 4096, NAMES_PER_LINE = 256 };

#define STRUCT struct timeline
static const struct field header_fields[] = {
	{ "schema", .constant = SCHEMA_TIMELINE },   FIELD(start_ns, count_codec, ALWAYS),
	FIELD(duration_ns, count_codec, ALWAYS),     FIELD(left_out, count_codec, ALWAYS),
	FIELD(whole_from_ns, nonzero_codec, IF_SET),
};
static const struct codec header_codec = OBJECT_CODEC(header_fields);
#undef STRUCT

#define STRUCT struct timeline_track
static const struct field track_fields[] = {
	FIELD(pid, count_codec, ALWAYS),    FIELD(tid, count_codec, ALWAYS),
	FIELD(process, text_codec, IF_SET), FIELD(thread, text_codec, IF_SET),
	FIELD(name, text_codec, IF_SET),    FIELD(unit, text_codec, IF_SET),
};
static const struct codec track_codec = OBJECT_CODEC(track_fields);
#undef STRUCT

/* The columns of each kind of event, beside "time". A "stack" is left out where all are 0. */
static const struct event_format {
	const char *word, *duration_key, *name_key;
} formats[TIMELINE_KIND_COUNT] = {
	[TIMELINE_SPAN] = { "span", "duration", "name" },
	[TIMELINE_INSTANT] = { "instant", NULL, "name" },
	[TIMELINE_COUNTER] = { "counter" },
	[TIMELINE_SAMPLE] = { "sample", "duration" },
	[TIMELINE_WAKE] = { "wake", "duration", "woken" },
};

struct timeline_event_list timeline_track_events(const struct timeline *timeline,
						 enum timeline_kind kind, size_t track)
{
	const struct timeline_event_list *all = &timeline->events.lists[kind];
	size_t first = 0, end = all->count;
	while (first < end) {
		size_t middle = first + (end - first) / 2;
		if (all->items[middle].track < track)
			first = middle + 1;
		else
			end = middle;
	}
	while (end < all->count && all->items[end].track == track)
		end++;
	return (struct timeline_event_list){ first < end ? all->items + first : NULL, end - first };
}

/* Writing. */

/* `json` is an object with members, and is taken over. The key, if any, goes first. */
static void put_object(FILE *file, const char *key, size_t number, json_object *json)
{
	if (key)
		fprintf(file, "{\"%s\":%zu,", key, number);
	fprintf(file, "%s\n", json_line(json) + (key != NULL));
	json_object_put(json);
}

/* Numbers are most of the file, and printf would take most of the time. */
static void put_number(FILE *file, bool is_first, uint64_t number)
{
	char digits[21], *first = digits + sizeof digits;
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	if (!is_first)
		*--first = ',';
	while (first < digits + sizeof digits)
		putc_unlocked(*first++, file);
}

#define PUT_COLUMN(file, key, items, count, member) \
	do { \
		fprintf(file, "\"%s\":[", key); \
		for (size_t row = 0; row < (count); row++) \
			put_number(file, row == 0, (uint64_t)(items)[row].member); \
		fputc(']', file); \
	} while (0)

static size_t at_most(size_t count, size_t limit)
{
	return count < limit ? count : limit;
}

static void put_definitions(FILE *file, const struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->tracks.count; i++)
		put_object(file, "track", i, codec_write(&track_codec, &timeline->tracks.items[i]));
	for (size_t done = 0; done < timeline->names.count;) {
		json_object *line = json_object_new_object();
		for (size_t end = at_most(timeline->names.count, done + NAMES_PER_LINE);
		     done < end;)
			json_push(json_ensure_array(line, "names"),
				  json_string(timeline->names.items[done++]));
		put_object(file, NULL, 0, line);
	}
	for (size_t i = 0; i < timeline->frames.count; i++)
		put_object(file, "frame", i, profile_frame_to_json(&timeline->frames.items[i]));
	for (size_t done = 0; done < timeline->calls.count; done += ITEMS_PER_LINE) {
		size_t count = at_most(timeline->calls.count - done, ITEMS_PER_LINE);
		fputc('{', file);
		PUT_COLUMN(file, "calls", timeline->calls.items + done, count, frame);
		fputc(',', file);
		PUT_COLUMN(file, "callers", timeline->calls.items + done, count, caller);
		fputs("}\n", file);
	}
}

static void put_values(FILE *file, const struct timeline_event *events, size_t count)
{
	AUTO_JSON json_object *values = json_object_new_array_ext((int)count);
	for (size_t i = 0; i < count; i++)
		json_push(values, json_number(events[i].value));
	fprintf(file, ",\"value\":%s", json_line(values));
}

static void put_events(FILE *file, enum timeline_kind kind, const struct timeline_event *events,
		       size_t count)
{
	const struct event_format *format = &formats[kind];
	bool has_stacks = false;
	for (size_t i = 0; i < count; i++)
		has_stacks |= events[i].stack != 0;
	fprintf(file, "{\"events\":\"%s\",\"track\":%u,", format->word, events->track);
	PUT_COLUMN(file, "time", events, count, time_ns);
	if (format->duration_key) {
		fputc(',', file);
		PUT_COLUMN(file, format->duration_key, events, count, duration_ns);
	}
	if (format->name_key) {
		fputc(',', file);
		PUT_COLUMN(file, format->name_key, events, count, name);
	}
	if (has_stacks) {
		fputc(',', file);
		PUT_COLUMN(file, "stack", events, count, stack);
	}
	if (kind == TIMELINE_COUNTER)
		put_values(file, events, count);
	fputs("}\n", file);
}

bool timeline_write(const char *path, const struct timeline *timeline, struct error *error)
{
	FILE *file = compressed_create(path, error);
	if (!file)
		return false;
	put_object(file, NULL, 0, codec_write(&header_codec, timeline));
	put_definitions(file, timeline);
	for (size_t track = 0; track < timeline->tracks.count; track++) {
		for (enum timeline_kind kind = 0; kind < TIMELINE_KIND_COUNT; kind++) {
			struct timeline_event_list list =
				timeline_track_events(timeline, kind, track);
			for (size_t done = 0; done < list.count; done += ITEMS_PER_LINE)
				put_events(file, kind, list.items + done,
					   at_most(list.count - done, ITEMS_PER_LINE));
		}
	}
	if (file_close(file, path, error))
		return true;
	unlink(path);
	return false;
}

/* Reading. Functions that return text give what is wrong with the line, or NULL. */

/* Whether the column has a whole number from 0 to below `limit` in that row. */
static bool read_cell(const json_object *column, size_t row, int64_t limit, int64_t *number)
{
	json_object *cell = json_at(column, row);
	*number = json_object_is_type(cell, json_type_int) ? json_object_get_int64(cell) : -1;
	return *number >= 0 && *number < limit;
}

static const char *read_track(struct timeline *timeline, json_object *line)
{
	if (json_get_int(line, "track", -1) != (int64_t)timeline->tracks.count)
		return "tracks must be numbered in order, from 0";
	if (timeline->tracks.count == TIMELINE_TRACK_LIMIT)
		return "a timeline may have 32,768 tracks";
	json_object_object_del(line, "track");
	struct timeline_track *track = codec_list_add(&track_codec, &timeline->tracks);
	codec_read(&track_codec, track, line);
	if (track->pid < 0 || track->pid > UINT32_MAX || track->tid < 0 || track->tid > UINT32_MAX)
		return "a track's pid and tid must fit in 32 bits";
	return track->unit && !track->name ? "a counter's track has no name" : NULL;
}

static const char *read_names(struct timeline *timeline, const json_object *line)
{
	JSON_EACH(name, json_get(line, "names")) {
		if (!json_as_string(name))
			return "a name is not text";
		strlist_add(&timeline->names, json_as_string(name));
	}
	return NULL;
}

static const char *read_frame(struct timeline *timeline, const json_object *line)
{
	if (json_get_int(line, "frame", -1) != (int64_t)timeline->frames.count)
		return "frames must be numbered in order, from 0";
	if (!json_get_string(line, "function"))
		return "a frame has no function";
	*ARRAY_ADD(timeline->frames.items, timeline->frames.count) = profile_frame_from_json(line);
	return NULL;
}

static const char *read_calls(struct timeline *timeline, const json_object *line)
{
	const json_object *frames = json_get(line, "calls"), *callers = json_get(line, "callers");
	for (size_t row = 0; row < json_length(frames); row++) {
		int64_t frame, caller;
		if (!read_cell(frames, row, (int64_t)timeline->frames.count, &frame) ||
		    !read_cell(callers, row, (int64_t)timeline->calls.count + 1, &caller))
			return "a call names a frame or a caller that has not been defined";
		*ARRAY_ADD(timeline->calls.items, timeline->calls.count) =
			(struct timeline_call){ (uint32_t)frame, (uint32_t)caller };
	}
	return NULL;
}

static const char *read_events_of(struct timeline *timeline, enum timeline_kind kind,
				  uint32_t track, const json_object *line)
{
	const struct event_format *format = &formats[kind];
	const json_object *times = json_get(line, "time"), *values = json_get(line, "value");
	const json_object *durations = json_get(line, format->duration_key);
	const json_object *names = json_get(line, format->name_key);
	const json_object *stacks = json_get(line, "stack");
	size_t name_count = kind == TIMELINE_WAKE ? timeline->tracks.count : timeline->names.count;
	for (size_t row = 0; row < json_length(times); row++) {
		struct timeline_event event = { .track = track };
		int64_t name = 0, stack = 0;
		if (!read_cell(times, row, TIMELINE_TIME_LIMIT, &event.time_ns) ||
		    (format->duration_key &&
		     !read_cell(durations, row, TIMELINE_TIME_LIMIT, &event.duration_ns)))
			return "an event's time and duration must be whole numbers below 2^62";
		if ((format->name_key && !read_cell(names, row, (int64_t)name_count, &name)) ||
		    (stacks && !read_cell(stacks, row, (int64_t)timeline->calls.count + 1, &stack)))
			return "an event uses a name, a track or a stack that has not been defined";
		if (kind == TIMELINE_COUNTER)
			event.value = json_as_number(json_at(values, row));
		if (kind == TIMELINE_COUNTER && !isfinite(event.value))
			return "a counter's value is not a number";
		event.name = (uint32_t)name;
		event.stack = (uint32_t)stack;
		timeline_events_add(&timeline->events, kind, event);
	}
	return NULL;
}

static const char *read_events(struct timeline *timeline, const json_object *line)
{
	int64_t track = json_get_int(line, "track", -1);
	if (track < 0 || track >= (int64_t)timeline->tracks.count)
		return "the events are on a track that has not been defined";
	for (enum timeline_kind kind = 0; kind < TIMELINE_KIND_COUNT; kind++) {
		if (!str_equal(json_get_string(line, "events"), formats[kind].word))
			continue;
		if ((kind == TIMELINE_COUNTER) != (timeline->tracks.items[track].unit != NULL))
			return "a counter's values, and only those, belong on a track with a unit";
		return read_events_of(timeline, kind, (uint32_t)track, line);
	}
	return NULL; /* a later release's kind */
}

static const char *read_line(struct timeline *timeline, json_object *line)
{
	if (timeline->events.kept + timeline->calls.count + timeline->frames.count +
		    timeline->names.count >
	    TIMELINE_ITEM_LIMIT)
		return "a timeline may have 2^24 events, calls, frames and names in all";
	if (json_get(line, "events"))
		return read_events(timeline, line);
	if (json_get(line, "track"))
		return read_track(timeline, line);
	if (json_get(line, "frame"))
		return read_frame(timeline, line);
	if (json_get(line, "calls"))
		return read_calls(timeline, line);
	return json_object_is_type(line, json_type_object) ? read_names(timeline, line)
							   : "not a JSON object";
}

static bool read_lines(struct timeline *timeline, struct lines *lines, struct error *error)
{
	bool has_header = false;
	while (lines_next(lines, error)) {
		if (lines->length == 0)
			continue;
		AUTO_JSON json_object *line =
			json_parse(lines->line, lines->length, lines->path, lines->number, error);
		if (!line || (!has_header &&
			      !record_check_schema(line, SCHEMA_TIMELINE, lines->path, error)))
			return false;
		const char *fault = has_header ? read_line(timeline, line) : NULL;
		if (fault)
			return error_set(error, "%s:%zu: %s", lines->path, lines->number, fault);
		if (!has_header)
			codec_read(&header_codec, timeline, line);
		has_header = true;
	}
	return !error->message &&
	       (has_header || error_set(error, "%s: not a timeline: it is empty", lines->path));
}

struct timeline *timeline_read(const char *path, struct error *error)
{
	AUTO_TIMELINE struct timeline *timeline = codec_new(&header_codec);
	AUTO_LINES struct lines lines = { 0 };
	AUTO_ERROR struct error cause = { 0 };
	timeline->events.budget = SIZE_MAX;
	if (!lines_open_compressed(&lines, path, TIMELINE_LINE_LIMIT, &cause) ||
	    !read_lines(timeline, &lines, &cause)) {
		error_format(error, "%s", cause.message);
		return NULL;
	}
	timeline_events_finish(&timeline->events);
	if (!timeline_events_nest(&timeline->events))
		return STEAL(timeline);
	error_format(error, "%s: its spans do not nest", path);
	return NULL;
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	EACH(track, timeline->tracks)
		codec_clear(&track_codec, track);
	EACH(frame, timeline->frames)
		profile_frame_free(frame);
	free(timeline->tracks.items);
	free(timeline->frames.items);
	free(timeline->calls.items);
	strlist_free(&timeline->names);
	timeline_events_free(&timeline->events);
	codec_free(&header_codec, timeline);
}
