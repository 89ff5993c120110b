/* Chrome's Trace Event JSON. Begins and ends are paired in the order of the file, and then held
 * with the complete events for replay.c. */
#include <math.h>

#include "lib/base/json_stream.h"
#include "lib/base/text.h"
#include "plugins/zones/read/read.h"
#include "plugins/zones/read/replay.h"

enum { EVENT_LIMIT = 20000000, EVENT_BYTES_LIMIT = 16 << 20 };

struct process {
	uint32_t pid, name;
};

struct known_thread {
	struct thread *pairing;
	uint32_t process;
	struct track place;
};

/* An async span that has begun. `earlier` is 1 more than the index of one with the same key. */
struct async_begin {
	struct held_event event;
	size_t earlier;
};

struct reader {
	struct json_stream *stream;
	struct analysis *analysis;
	struct intern process_numbers, thread_numbers, async_numbers;
	FINDINGS_LIST(struct process) processes;
	FINDINGS_LIST(struct known_thread) threads;
	FINDINGS_LIST(struct held_event) held;
	FINDINGS_LIST(struct async_begin) async_begins;
	FINDINGS_LIST(size_t) latest_async; /* by key, as `earlier` is */
	uint64_t clang_counts[NAME_LIMIT + 1]; /* by name */
	uint32_t thread; /* of the event in hand */
	bool is_inside_event;
};

static ssize_t read_input(void *source, char *bytes, size_t capacity, struct error *error)
{
	struct input *input = source;
	if (!input_want(input, 1, error))
		return -1;
	size_t count = smaller(input_held(input), capacity);
	memcpy(bytes, input->at, count);
	input->at += count;
	return (ssize_t)count;
}

/* An id may be a number or a word. */
static const char *id_text(const json_object *event, const char *key)
{
	return json_object_get_string(json_get(event, key)) ?: "";
}

static uint32_t id_number(const char *text, size_t ordinal)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);
	return shown_id(*end ? 0 : number, ordinal);
}

static uint32_t default_name(struct reader *reader, const char *word, const char *id)
{
	AUTO_FREE char *text = xasprintf("%s %.200s", word, id);
	return *id ? analysis_text(reader->analysis, text) : 0;
}

static uint32_t find_process(struct reader *reader, const char *pid)
{
	uint32_t number = intern_add(&reader->process_numbers, pid, strlen(pid));
	if (number == reader->processes.count)
		*ARRAY_ADD(reader->processes.items, reader->processes.count) =
			(struct process){ id_number(pid, number),
					  default_name(reader, "process", pid) };
	return number;
}

/* uftrace gives the main thread no tid. */
static struct known_thread *find_thread(struct reader *reader, const json_object *event)
{
	const char *pid = id_text(event, "pid");
	const char *tid = *id_text(event, "tid") ? id_text(event, "tid") : pid;
	uint64_t key[] = { find_process(reader, pid), intern_hash(tid, strlen(tid)) };
	reader->thread = intern_add(&reader->thread_numbers, key, sizeof key);
	if (reader->thread == THREAD_LIMIT)
		json_stream_fail(reader->stream, "the trace has more than %d threads",
				 THREAD_LIMIT);
	if (reader->thread == reader->threads.count)
		*ARRAY_ADD(reader->threads.items, reader->threads.count) =
			(struct known_thread){ thread_new(reader->analysis, (struct track){ 0 }),
					       (uint32_t)key[0],
					       { .tid = id_number(tid, reader->thread),
						 .thread = default_name(reader, "thread", tid) } };
	return &reader->threads.items[reader->thread];
}

/* From the digits as they are written: a double cannot hold the nanoseconds of a date. NaN if it is
 * absent. */
static long double read_ns(struct reader *reader, const json_object *event, const char *key)
{
	json_object *value = json_get(event, key);
	if (!value)
		return NAN;
	if (json_object_is_type(value, json_type_int))
		return (long double)json_object_get_int64(value) * 1000;
	const char *text = json_object_get_string(value);
	char *end;
	long double us = strtold(text, &end);
	if (*end || end == text || !isfinite(us))
		json_stream_fail(reader->stream, "\"%s\" must be a number of microseconds", key);
	return us * 1000;
}

static bool to_time(struct reader *reader, long double ns, uint64_t *time)
{
	bool fits = ns >= 0 && roundl(ns) < TIMELINE_TIME_LIMIT;
	if (fits)
		*time = (uint64_t)roundl(ns);
	else if (isnan(ns))
		json_stream_fail(reader->stream, "the event has no \"ts\"");
	else
		json_stream_fail(reader->stream,
				 "a time is negative, or over 146 years; \"ts\" and \"dur\" are "
				 "in microseconds");
	return fits;
}

static void hold(struct reader *reader, struct held_event event)
{
	event.order = (uint32_t)reader->held.count;
	*ARRAY_ADD(reader->held.items, reader->held.count) = event;
	if (reader->held.count + reader->async_begins.count > EVENT_LIMIT)
		json_stream_fail(reader->stream,
				 "the trace has more than %d events, which must all be held to be "
				 "sorted; trace less, or write JSON Lines, which has no such limit",
				 EVENT_LIMIT);
}

static void hold_pair(void *context, struct name *name, uint64_t begin, uint64_t end)
{
	struct reader *reader = context;
	hold(reader, (struct held_event){ begin, end, .thread = reader->thread,
					  .name = (uint16_t)name->number });
}

static struct name *name_of(struct reader *reader, const json_object *event)
{
	return analysis_name(reader->analysis, json_get_string_or(event, "name", ""));
}

/* clang adds a sum for each name, as a span on a thread that does not exist. */
static bool take_clang_total(struct reader *reader, const json_object *event)
{
	const char *name = json_get_string_or(event, "name", "");
	const json_object *args = json_get(event, "args");
	if (!str_starts(name, "Total ") || !json_get(args, "avg ms"))
		return false;
	struct name *summed = analysis_name(reader->analysis, name + strlen("Total "));
	reader->clang_counts[summed->number] += json_object_get_uint64(json_get(args, "count"));
	return true;
}

static void take_complete(struct reader *reader, const json_object *event, long double begin_ns,
			  struct held_event span)
{
	struct name *name = name_of(reader, event);
	long double duration_ns = read_ns(reader, event, "dur");
	span.name = (uint16_t)name->number;
	if (isnan(duration_ns))
		name->found.faults[FAULT_UNENDED]++;
	else if (duration_ns < 0)
		name->found.faults[FAULT_BACKWARDS]++;
	else if (to_time(reader, begin_ns + duration_ns, &span.end))
		hold(reader, span);
}

static size_t *latest_async(struct reader *reader, const json_object *event,
			    const struct name *name)
{
	const json_object *id = json_get(event, "id2");
	AUTO_FREE char *text =
		xasprintf("%s\n%s\n%s\n%s%s%s", json_get(id, "global") ? "" : id_text(event, "pid"),
			  id_text(event, "cat"), id_text(event, "scope"), id_text(event, "id"),
			  id_text(id, "local"), id_text(id, "global"));
	uint64_t key[] = { name->number, intern_hash(text, strlen(text)) };
	uint32_t number = intern_add(&reader->async_numbers, key, sizeof key);
	if (number == reader->latest_async.count)
		(void)ARRAY_ADD(reader->latest_async.items, reader->latest_async.count);
	if (number > EVENT_LIMIT)
		json_stream_fail(reader->stream, "the trace has more than %d ids", EVENT_LIMIT);
	return &reader->latest_async.items[number];
}

static void take_async(struct reader *reader, const json_object *event, bool begins,
		       struct held_event span)
{
	struct name *name = name_of(reader, event);
	size_t *latest = latest_async(reader, event, name);
	if (begins) {
		span.name = (uint16_t)name->number;
		span.kind = HELD_ASYNC;
		*ARRAY_ADD(reader->async_begins.items, reader->async_begins.count) =
			(struct async_begin){ span, *latest };
		*latest = reader->async_begins.count;
		name->found.faults[FAULT_UNENDED]++; /* until it has */
	} else if (!*latest) {
		name->found.faults[FAULT_UNBEGUN]++;
	} else {
		struct async_begin *begin = &reader->async_begins.items[*latest - 1];
		*latest = begin->earlier;
		begin->event.end = span.time;
		name->found.faults[FAULT_UNENDED]--;
		if (begin->event.end < begin->event.time)
			name->found.faults[FAULT_BACKWARDS]++;
		else
			hold(reader, begin->event);
	}
}

/* Each member of `args` is a counter of its own. */
static void take_counters(struct reader *reader, const json_object *event, struct held_event point)
{
	const char *name = json_get_string_or(event, "name", "");
	JSON_EACH_MEMBER(member, json_get(event, "args")) {
		const char *key = JSON_KEY(member);
		AUTO_FREE char *whole = xasprintf("%.1000s.%s", name, key);
		bool is_plain = str_equal(key, "value") || str_equal(key, name);
		point.value = json_as_number(JSON_VALUE(member));
		point.kind = HELD_COUNTER;
		point.name =
			(uint16_t)analysis_name(reader->analysis, is_plain ? name : whole)->number;
		if (isfinite(point.value))
			hold(reader, point);
	}
}

static void take_metadata(struct reader *reader, const json_object *event)
{
	const char *what = json_get_string(event, "name");
	const char *name = json_get_string(json_get(event, "args"), "name");
	struct known_thread *thread = find_thread(reader, event);
	if (name && str_equal(what, "thread_name"))
		thread->place.thread = analysis_text(reader->analysis, name);
	if (name && str_equal(what, "process_name"))
		reader->processes.items[thread->process].name =
			analysis_text(reader->analysis, name);
}

static void take_timed(struct reader *reader, const json_object *event, char phase)
{
	struct analysis *analysis = reader->analysis;
	struct thread *thread = find_thread(reader, event)->pairing;
	struct held_event held = { .thread = reader->thread };
	long double ns = read_ns(reader, event, "ts");
	if (!to_time(reader, ns, &held.time))
		return;
	held.end = held.time;
	if (phase == 'B' || phase == 'E')
		thread_set_clock(thread, held.time);
	if (phase == 'B') {
		thread_begin_zone(analysis, thread, name_of(reader, event), held.time);
	} else if (phase == 'E') {
		bool is_named = *json_get_string_or(event, "name", "");
		thread_end_zone(analysis, thread, is_named ? name_of(reader, event) : NULL,
				held.time);
	} else if (phase == 'X') {
		take_complete(reader, event, ns, held);
	} else if (phase == 'C') {
		take_counters(reader, event, held);
	} else if (strchr("bSeF", phase)) {
		take_async(reader, event, phase == 'b' || phase == 'S', held);
	} else {
		held.kind = HELD_INSTANT;
		held.name = (uint16_t)name_of(reader, event)->number;
		hold(reader, held);
	}
}

/* Some writers end their list with {}. */
static void take_event(struct reader *reader, json_object *event)
{
	const char *phase = json_get_string(event, "ph");
	if (!phase) {
		if (!json_object_is_type(event, json_type_object) || json_first_member(event))
			json_stream_fail(reader->stream,
					 "not a trace event, which is an object with a \"ph\"");
	} else if (*phase == 'M') {
		take_metadata(reader, event);
	} else if (*phase && strchr("BEXCbSeFiIRn", *phase) && !take_clang_total(reader, event)) {
		take_timed(reader, event, *phase);
	}
}

/* A writer that cannot know its last event leaves a comma after it. */
static void read_events(struct reader *reader)
{
	json_stream_enter(reader->stream, '[');
	while (json_stream_item(reader->stream)) {
		int next = json_stream_peek(reader->stream);
		if (next == ']')
			continue;
		AUTO_JSON json_object *event = json_stream_value(reader->stream);
		reader->is_inside_event = next != EOF && json_stream_is_cut(reader->stream);
		if (reader->is_inside_event || next == EOF)
			return;
		take_event(reader, event);
	}
}

static bool read_document(struct reader *reader, struct input *input, struct trace_state *state,
			  struct error *error)
{
	struct json_stream *stream = reader->stream =
		json_stream_from(read_input, input, input->path, EVENT_BYTES_LIMIT);
	bool is_array = json_stream_peek(stream) == '[';
	if (is_array)
		read_events(reader);
	else
		json_stream_enter(stream, '{');
	for (const char *key; !is_array && (key = json_stream_key(stream));) {
		if (str_equal(key, "traceEvents"))
			read_events(reader);
		else
			json_stream_skip(stream);
	}
	bool is_cut = json_stream_is_cut(stream);
	/* The format lets the array go without its closing bracket. */
	if (input->cut || (is_cut && (!is_array || reader->is_inside_event)))
		state->cut =
			xasprintf("%s is cut short, so the figures cover only its first "
				  "events; let the program finish, or copy the whole file again",
				  input->path);
	return json_stream_close(stream, is_cut ? NULL : error) || is_cut;
}

/* clang counts the outermost spans of a name, but writes only those that took long enough. */
static void note_omitted(const struct reader *reader)
{
	for (size_t i = 0; i < reader->analysis->names.count; i++) {
		struct name *name = reader->analysis->names.items[i];
		uint64_t written = histogram_count(&name->zone.histogram);
		if (reader->clang_counts[i] > written) {
			name->found.faults[FAULT_OMITTED] = reader->clang_counts[i] - written;
			reader->analysis->facts.omits_short_zones = true;
		}
	}
}

bool chrome_read(struct input *input, struct analysis *analysis, struct trace_state *state,
		 struct error *error)
{
	AUTO_FREE struct reader *reader = xcalloc(1, sizeof *reader);
	reader->analysis = analysis;
	analysis->length = 0;
	analysis->divert = hold_pair;
	analysis->context = reader;
	bool done = read_document(reader, input, state, error);
	AUTO_FREE struct track *places = xcalloc(reader->threads.count + 1, sizeof *places);
	for (size_t i = 0; i < reader->threads.count; i++) {
		const struct known_thread *thread = &reader->threads.items[i];
		thread_end(analysis, thread->pairing);
		places[i] = thread->place;
		places[i].pid = reader->processes.items[thread->process].pid;
		places[i].process = reader->processes.items[thread->process].name;
	}
	analysis->length = UINT64_MAX;
	analysis->divert = NULL;
	replay(analysis, reader->held.items, done ? reader->held.count : 0, places);
	note_omitted(reader);
	free(reader->processes.items);
	free(reader->threads.items);
	free(reader->held.items);
	free(reader->async_begins.items);
	free(reader->latest_async.items);
	intern_free(&reader->process_numbers);
	intern_free(&reader->thread_numbers);
	intern_free(&reader->async_numbers);
	return done;
}
