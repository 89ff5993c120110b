/* The Firefox Profiler's processed format. The profiler upgrades older versions as it loads them,
 * and this is the first in which a counter can say how it is to be drawn. */
#include <inttypes.h>
#include <string.h>

#include "core/view/export/export.h"
#include "core/view/export/json_text.h"
#include "core/view/export/tracks.h"
#include "lib/base/clock.h"
#include "lib/base/intern.h"

enum { FORMAT_VERSION = 63, GECKO_VERSION = 32, RESOURCE_IS_LIBRARY = 1 };
enum { PHASE_INSTANT, PHASE_INTERVAL };

struct writer {
	FILE *out;
	const struct timeline *timeline;
	const bool *shown;
	struct intern strings; /* each with its NUL */
	struct intern sources, resources; /* a string's number */
	struct intern functions; /* struct function */
};

/* Numbers in the tables above; -1 for none. */
struct function {
	int64_t name, source, resource;
};

struct marker {
	uint32_t track, name;
	enum timeline_kind kind;
	int64_t time_ns;
	const struct timeline_event *event;
	bool is_woken; /* the far end of a wake */
};

static uint32_t string_number(struct writer *writer, const char *text)
{
	return intern_add(&writer->strings, text, strlen(text) + 1);
}

static int64_t number_in(struct writer *writer, struct intern *table, const char *text)
{
	if (!text)
		return -1;
	uint32_t string = string_number(writer, text);
	return intern_add(table, &string, sizeof string);
}

/* Writes ,"key":[...] with what `statement` prints for each `row`. */
#define COLUMN(out, key, count, statement) \
	do { \
		fputs(",\n\"" key "\":[", out); \
		for (size_t row = 0; row < (count); row++) { \
			if (row) \
				fputc(',', out); \
			statement; \
		} \
		fputc(']', out); \
	} while (0)

static void open_table(FILE *out, const char *name, size_t length)
{
	fprintf(out, "\n\"%s\":{\"length\":%zu", name, length);
}

static void put_index(FILE *out, int64_t index)
{
	if (index < 0)
		fputs("null", out);
	else
		fprintf(out, "%" PRId64, index);
}

static uint32_t function_number(struct writer *writer, const struct profile_frame *frame)
{
	struct function function = { string_number(writer, frame->function) };
	function.source = number_in(writer, &writer->sources, frame->file);
	function.resource = number_in(writer, &writer->resources, frame->module);
	return intern_add(&writer->functions, &function, sizeof function);
}

static void put_stacks_and_frames(struct writer *writer)
{
	FILE *out = writer->out;
	const struct timeline_call *calls = writer->timeline->calls.items;
	size_t count = writer->timeline->calls.count;
	open_table(out, "stackTable", count);
	COLUMN(out, "frame", count, put_index(out, calls[row].frame));
	COLUMN(out, "prefix", count, put_index(out, (int64_t)calls[row].caller - 1));
	fputs("},", out);

	const struct profile_frame *frames = writer->timeline->frames.items;
	count = writer->timeline->frames.count;
	open_table(out, "frameTable", count);
	COLUMN(out, "func", count, put_index(out, function_number(writer, &frames[row])));
	COLUMN(out, "line", count,
	       put_index(out, frames[row].line ? (int64_t)frames[row].line : -1));
	COLUMN(out, "inlineDepth", count, put_index(out, frames[row].inlined));
	COLUMN(out, "address", count, fputs("-1", out));
	COLUMN(out, "category", count, fputs("0", out));
	COLUMN(out, "subcategory", count, fputs("0", out));
	COLUMN(out, "innerWindowID", count, fputs("0", out));
	COLUMN(out, "nativeSymbol", count, fputs("null", out));
	COLUMN(out, "column", count, fputs("null", out));
	fputs("},", out);
}

static const struct function *function_at(const struct writer *writer, size_t row)
{
	return intern_key(&writer->functions, (uint32_t)row, NULL);
}

static void put_functions(const struct writer *writer)
{
	FILE *out = writer->out;
	size_t count = writer->functions.count;
	open_table(out, "funcTable", count);
	COLUMN(out, "name", count, put_index(out, function_at(writer, row)->name));
	COLUMN(out, "source", count, put_index(out, function_at(writer, row)->source));
	COLUMN(out, "resource", count,
	       fprintf(out, "%" PRId64, function_at(writer, row)->resource));
	COLUMN(out, "isJS", count, fputs("false", out));
	COLUMN(out, "relevantForJS", count, fputs("false", out));
	COLUMN(out, "lineNumber", count, fputs("null", out));
	COLUMN(out, "columnNumber", count, fputs("null", out));
	fputs("},", out);
}

static uint32_t string_at(const struct intern *table, size_t row)
{
	return *(const uint32_t *)intern_key(table, (uint32_t)row, NULL);
}

static void put_files(const struct writer *writer)
{
	FILE *out = writer->out;
	size_t count = writer->sources.count;
	open_table(out, "sources", count);
	COLUMN(out, "filename", count, put_index(out, string_at(&writer->sources, row)));
	COLUMN(out, "id", count, fputs("null", out));
	COLUMN(out, "startLine", count, fputs("1", out));
	COLUMN(out, "startColumn", count, fputs("1", out));
	COLUMN(out, "sourceMapURL", count, fputs("null", out));
	fputs("},", out);

	count = writer->resources.count;
	open_table(out, "resourceTable", count);
	COLUMN(out, "name", count, put_index(out, string_at(&writer->resources, row)));
	COLUMN(out, "type", count, put_index(out, RESOURCE_IS_LIBRARY));
	COLUMN(out, "lib", count, fputs("null", out));
	COLUMN(out, "host", count, fputs("null", out));
	fputs("},", out);
}

/* It comes last, when the threads have added their strings. */
static void put_shared(struct writer *writer)
{
	FILE *out = writer->out;
	fputs(",\n\"shared\":{", out);
	put_stacks_and_frames(writer);
	put_functions(writer);
	put_files(writer);
	open_table(out, "nativeSymbols", 0);
	fputs(",\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[]}", out);
	COLUMN(out, "stringArray", writer->strings.count,
	       put_quoted(out, "", intern_key(&writer->strings, (uint32_t)row, NULL)));
	fputc('}', out);
}

static int by_track_and_time(const void *left, const void *right)
{
	const struct marker *a = left, *b = right;
	if (a->track != b->track)
		return a->track < b->track ? -1 : 1;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return (a->event > b->event) - (a->event < b->event);
}

static struct marker *list_markers(struct writer *writer, size_t *count)
{
	const struct timeline *timeline = writer->timeline;
	struct marker *markers = NULL;
	for (enum timeline_kind kind = TIMELINE_SPAN; kind <= TIMELINE_INSTANT; kind++)
		EACH(event, timeline->events.lists[kind])
			if (writer->shown[event->track])
				*ARRAY_ADD(markers, *count) = (struct marker){
					event->track,
					string_number(writer, timeline->names.items[event->name]),
					kind, event->time_ns, event
				};
	EACH(wake, timeline->events.lists[TIMELINE_WAKE]) {
		if (writer->shown[wake->track])
			*ARRAY_ADD(markers, *count) =
				(struct marker){ wake->track, string_number(writer, "wake"),
						 TIMELINE_WAKE, wake->time_ns, wake };
		if (writer->shown[wake->woken_track])
			*ARRAY_ADD(markers, *count) =
				(struct marker){ wake->woken_track,
						 string_number(writer, "woken"),
						 TIMELINE_WAKE,
						 wake->time_ns + wake->duration_ns,
						 wake,
						 true };
	}
	if (markers)
		qsort(markers, *count, sizeof *markers, by_track_and_time);
	return markers;
}

static void put_marker_data(struct writer *writer, const struct marker *marker)
{
	const struct timeline_event *event = marker->event;
	if (marker->kind == TIMELINE_WAKE) {
		AUTO_FREE char *flow = xasprintf("%x", event->order + 1);
		fprintf(writer->out, "{\"type\":\"%s\",\"flow\":%u}",
			marker->is_woken ? "Woken" : "Wake", string_number(writer, flow));
	} else if (event->stack) {
		fprintf(writer->out, "{\"type\":\"Span\",\"cause\":{\"stack\":%u}}",
			event->stack - 1);
	} else {
		fputs("{\"type\":\"Span\"}", writer->out);
	}
}

static void put_marker_end(FILE *out, const struct marker *marker)
{
	if (marker->kind == TIMELINE_SPAN)
		put_time(out, "", marker->time_ns + marker->event->duration_ns, NS_PER_MS);
	else
		fputs("null", out);
}

static void put_markers(struct writer *writer, const struct marker *markers, size_t count)
{
	FILE *out = writer->out;
	open_table(out, "markers", count);
	COLUMN(out, "name", count, put_index(out, markers[row].name));
	COLUMN(out, "startTime", count, put_time(out, "", markers[row].time_ns, NS_PER_MS));
	COLUMN(out, "endTime", count, put_marker_end(out, &markers[row]));
	COLUMN(out, "phase", count,
	       put_index(out, markers[row].kind == TIMELINE_SPAN ? PHASE_INTERVAL : PHASE_INSTANT));
	COLUMN(out, "category", count, fputs("0", out));
	COLUMN(out, "data", count, put_marker_data(writer, &markers[row]));
	fputc('}', out);
}

static void put_samples(FILE *out, struct timeline_event_list list)
{
	const struct timeline_event *samples = list.items;
	open_table(out, "samples", list.count);
	COLUMN(out, "stack", list.count, put_index(out, (int64_t)samples[row].stack - 1));
	COLUMN(out, "time", list.count, put_time(out, "", samples[row].time_ns, NS_PER_MS));
	COLUMN(out, "weight", list.count, put_time(out, "", samples[row].duration_ns, NS_PER_MS));
	fputs(",\"weightType\":\"tracing-ms\"},", out);
}

static void put_thread(struct writer *writer, size_t number, const struct marker *markers,
		       size_t marker_count)
{
	FILE *out = writer->out;
	const struct timeline_track *track = &writer->timeline->tracks.items[number];
	AUTO_FREE char *title = track_title(track), *process = track_process_title(track);
	put_quoted(out, "\n{\"name\":", title);
	put_quoted(out, ",\"processName\":", process);
	fprintf(out,
		",\"pid\":\"%" PRId64 "\",\"tid\":%" PRId64 ",\"isMainThread\":%s,"
		"\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
		"\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[],"
		"\"showMarkersInTimeline\":true,",
		track_pid(track), track_tid(writer->timeline, number),
		track->tid == track->pid && !track->name ? "true" : "false");
	put_samples(out, timeline_track_events(writer->timeline, TIMELINE_SAMPLE, number));
	put_markers(writer, markers, marker_count);
	fputc('}', out);
}

/* A counter belongs to a thread of its process, so each gets an empty one of its own. */
static void put_threads(struct writer *writer)
{
	size_t count = 0, done = 0, written = 0;
	AUTO_FREE struct marker *markers = list_markers(writer, &count);
	fputs(",\n\"threads\":[", writer->out);
	for (size_t track = 0; track < writer->timeline->tracks.count; track++) {
		size_t first = done;
		while (done < count && markers[done].track == track)
			done++;
		if (!writer->shown[track])
			continue;
		fputs(written++ ? "," : "", writer->out);
		put_thread(writer, track, first < done ? markers + first : NULL, done - first);
	}
	fputc(']', writer->out);
}

/* The profiler adds up a counter's changes, and takes the first for 0. */
static void put_counter(const struct writer *writer, size_t number, size_t thread)
{
	FILE *out = writer->out;
	const struct timeline_track *track = &writer->timeline->tracks.items[number];
	struct timeline_event_list list =
		timeline_track_events(writer->timeline, TIMELINE_COUNTER, number);
	const struct timeline_event *values = list.items;
	size_t count = list.count ? list.count + 1 : 0;
	AUTO_FREE char *title = track_title(track);
	put_quoted(out, "\n{\"category\":\"Other\",\"name\":", title);
	put_quoted(out, ",\"description\":", title);
	fprintf(out, ",\"pid\":\"%" PRId64 "\",\"mainThreadIndex\":%zu,", track_pid(track), thread);
	open_table(out, "samples", count);
	COLUMN(out, "time", count, put_time(out, "", values[row ? row - 1 : 0].time_ns, NS_PER_MS));
	COLUMN(out, "count", count,
	       fprintf(out, "%.17g",
		       (row ? values[row - 1].value : 0) - (row > 1 ? values[row - 2].value : 0)));
	put_quoted(out, "},\"display\":{\"graphType\":\"line-accumulated\",\"label\":", title);
	put_quoted(out, ",\"unit\":", track->unit);
	fprintf(out,
		",\"color\":\"orange\",\"markerSchemaLocation\":null,\"sortWeight\":50,"
		"\"tooltipRows\":[{\"type\":\"value\",\"source\":\"accumulated\","
		"\"label\":\"value\",\"format\":{\"unit\":\"%s\"}}]}}",
		str_equal(track->unit, "bytes") ? "bytes" : "number");
}

static void put_counters(const struct writer *writer)
{
	size_t thread = 0, written = 0;
	fputs(",\n\"counters\":[", writer->out);
	for (size_t track = 0; track < writer->timeline->tracks.count; track++) {
		if (writer->shown[track] && writer->timeline->tracks.items[track].unit) {
			fputs(written++ ? "," : "", writer->out);
			put_counter(writer, track, thread);
		}
		thread += writer->shown[track];
	}
	fputc(']', writer->out);
}

static int64_t mean_interval_ns(const struct timeline *timeline)
{
	const struct timeline_event_list *samples = &timeline->events.lists[TIMELINE_SAMPLE];
	int64_t mean = 0;
	EACH(sample, *samples)
		mean += (sample->duration_ns - mean) / (sample - samples->items + 1);
	return mean > 0 ? mean : NS_PER_MS;
}

/* The profiler leaves out a sample that is at the very end. */
static int64_t timeline_end_ns(const struct timeline *timeline)
{
	int64_t end = timeline->duration_ns > 0 ? timeline->duration_ns : 1;
	EACH(sample, timeline->events.lists[TIMELINE_SAMPLE])
		if (sample->time_ns + sample->duration_ns > end)
			end = sample->time_ns + sample->duration_ns;
	return end;
}

/* Without "symbolicated", the profiler asks a server for the names. */
static void put_meta(FILE *out, const struct chosen_profile *chosen)
{
	put_quoted(out, "\"meta\":{\"product\":", chosen->title);
	put_time(out, ",\"interval\":", mean_interval_ns(chosen->timeline), NS_PER_MS);
	put_time(out, ",\"profilingStartTime\":0,\"profilingEndTime\":",
		 timeline_end_ns(chosen->timeline), NS_PER_MS);
	fprintf(out,
		",\"startTime\":%" PRId64 ",\"version\":%d,\"preprocessedProfileVersion\":%d,"
		"\"importedFrom\":\"" PACKAGE_NAME " " PACKAGE_VERSION "\",\"symbolicated\":true,"
		"\"processType\":0,\"stackwalk\":1,\"usesOnlyOneStackType\":true,"
		"\"sourceCodeIsNotOnSearchfox\":true,\n"
		"\"categories\":[{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":["
		"\"Other\"]}],"
		"\n\"markerSchema\":[",
		chosen->started_unix_ns / NS_PER_MS, GECKO_VERSION, FORMAT_VERSION);
	fputs("{\"name\":\"Span\",\"isStackBased\":true,\"chartLabel\":\"{marker.name}\","
	      "\"fields\":[],"
	      "\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"]}",
	      out);
	static const char *const ends[][2] = { { "Wake", "flow-id" },
					       { "Woken", "terminating-flow-id" } };
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		fprintf(out,
			",\n{\"name\":\"%s\",\"display\":[\"marker-chart\",\"marker-table\"],"
			"\"fields\":[{\"key\":\"flow\",\"label\":\"Wake-up\",\"format\":\"%s\"}]}",
			ends[i][0], ends[i][1]);
	fputs("]}", out);
}

bool export_firefox(FILE *out, const struct chosen_profile *chosen, struct error *error)
{
	struct writer writer = { out, chosen->timeline, chosen->shown_tracks };
	fputc('{', out);
	put_meta(out, chosen);
	fputs(",\n\"libs\":[],\"pages\":[]", out);
	put_threads(&writer);
	put_counters(&writer);
	put_shared(&writer);
	fputs("}\n", out);
	intern_free(&writer.strings);
	intern_free(&writer.sources);
	intern_free(&writer.resources);
	intern_free(&writer.functions);
	return true;
}
