/* Chrome's Trace Event JSON, which Perfetto opens. Samples are written as V8 writes its own, since
 * viewers ignore the format's older "samples" list. */
#include <inttypes.h>

#include "core/view/export/export.h"
#include "core/view/export/json_text.h"
#include "core/view/export/tracks.h"
#include "lib/base/clock.h"

enum { ROOT_NODE = 1, IDLE_NODE, FIRST_CALL_NODE };

struct writer {
	FILE *out;
	const struct timeline *timeline;
	const bool *shown;
	bool has_events;
	uint64_t flow_count;
	uint32_t *nodes; /* by call: its id in a sampled profile. They must have no gaps. */
	uint32_t node_count;
	uint32_t *written_for; /* by call: the last track that was given its node, plus one */
};

/* The caller adds any other members, and the closing brace. */
static void open_event(struct writer *writer, size_t track, char phase, const char *name,
		       int64_t ns)
{
	fprintf(writer->out, "%s\n{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64,
		writer->has_events ? "," : "", phase,
		track_pid(&writer->timeline->tracks.items[track]),
		track_tid(writer->timeline, track));
	put_quoted(writer->out, ",\"name\":", name);
	put_time(writer->out, ",\"ts\":", ns, NS_PER_US);
	writer->has_events = true;
}

static void put_title(struct writer *writer, size_t track, const char *kind, const char *title)
{
	open_event(writer, track, 'M', kind, 0);
	put_quoted(writer->out, ",\"args\":{\"name\":", title);
	fputs("}}", writer->out);
}

static void put_stack_argument(struct writer *writer, uint32_t stack)
{
	const struct timeline *timeline = writer->timeline;
	AUTO_TEXT struct text functions = { 0 };
	for (; stack; stack = timeline->calls.items[stack - 1].caller)
		text_addf(&functions, "%s%s", functions.length ? "\n" : "",
			  timeline->frames.items[timeline->calls.items[stack - 1].frame].function);
	put_quoted(writer->out, ",\"args\":{\"stack\":", text_string(&functions));
	fputc('}', writer->out);
}

static void put_spans_and_instants(struct writer *writer, size_t track)
{
	const struct timeline *timeline = writer->timeline;
	struct timeline_event_list spans = timeline_track_events(timeline, TIMELINE_SPAN, track);
	EACH(span, spans) {
		open_event(writer, track, 'X', timeline->names.items[span->name], span->time_ns);
		put_time(writer->out, ",\"cat\":\"span\",\"dur\":", span->duration_ns, NS_PER_US);
		if (span->stack)
			put_stack_argument(writer, span->stack);
		fputc('}', writer->out);
	}
	struct timeline_event_list instants =
		timeline_track_events(timeline, TIMELINE_INSTANT, track);
	EACH(instant, instants) {
		open_event(writer, track, 'i', timeline->names.items[instant->name],
			   instant->time_ns);
		fputs(",\"cat\":\"instant\",\"s\":\"t\"}", writer->out);
	}
}

/* An arrow can only join two spans, so each end is a span of no length. */
static void put_wake_end(struct writer *writer, size_t track, const char *name, int64_t ns,
			 const char *direction)
{
	open_event(writer, track, 'X', name, ns);
	fprintf(writer->out,
		",\"cat\":\"wake\",\"dur\":0,\"bind_id\":\"0x%" PRIx64 "\",\"%s\":true}",
		writer->flow_count, direction);
}

static void put_wakes(struct writer *writer)
{
	EACH(wake, writer->timeline->events.lists[TIMELINE_WAKE]) {
		writer->flow_count++;
		if (writer->shown[wake->track])
			put_wake_end(writer, wake->track, "wake", wake->time_ns, "flow_out");
		if (writer->shown[wake->woken_track])
			put_wake_end(writer, wake->woken_track, "woken",
				     wake->time_ns + wake->duration_ns, "flow_in");
	}
}

static void put_counter(struct writer *writer, size_t track, const char *title)
{
	const char *unit = writer->timeline->tracks.items[track].unit;
	struct timeline_event_list values =
		timeline_track_events(writer->timeline, TIMELINE_COUNTER, track);
	EACH(value, values) {
		open_event(writer, track, 'C', title, value->time_ns);
		put_quoted(writer->out, ",\"cat\":\"counter\",\"args\":{",
			   unit[0] ? unit : "value");
		fprintf(writer->out, ":%.17g}}", value->value);
	}
}

static void put_node(FILE *out, uint32_t id, uint32_t parent, const struct profile_frame *frame)
{
	fprintf(out, "%s{\"id\":%u", parent ? ",\n" : "", id);
	if (parent)
		fprintf(out, ",\"parent\":%u", parent);
	put_quoted(out, ",\"callFrame\":{\"scriptId\":0,\"functionName\":", frame->function);
	put_quoted(out, ",\"url\":", frame->file ? frame->file : "");
	fputs(",\"lineNumber\":-1,\"columnNumber\":-1}}", out);
}

/* Each thread's profile defines the nodes that it uses, a caller before its callees. */
static void put_nodes(struct writer *writer, size_t track, struct timeline_event_list samples)
{
	const struct timeline *timeline = writer->timeline;
	put_node(writer->out, ROOT_NODE, 0, &(struct profile_frame){ "(root)" });
	put_node(writer->out, IDLE_NODE, ROOT_NODE, &(struct profile_frame){ "(idle)" });
	EACH(sample, samples) {
		AUTO_FREE uint32_t *fresh = NULL;
		size_t count = 0;
		for (uint32_t call = sample->stack; call && writer->written_for[call] != track + 1;
		     call = timeline->calls.items[call - 1].caller)
			*ARRAY_ADD(fresh, count) = call;
		while (count--) {
			uint32_t number = fresh[count];
			const struct timeline_call *call = &timeline->calls.items[number - 1];
			writer->written_for[number] = (uint32_t)track + 1;
			if (!writer->nodes[number])
				writer->nodes[number] = FIRST_CALL_NODE + writer->node_count++;
			put_node(writer->out, writer->nodes[number], writer->nodes[call->caller],
				 &timeline->frames.items[call->frame]);
		}
	}
}

/* To a viewer a sample lasts until the next one, so a pause has to be a sample too. */
static bool is_followed_by_pause(struct timeline_event_list samples,
				 const struct timeline_event *sample)
{
	return sample + 1 == samples.items + samples.count ||
	       sample[1].time_ns - sample->time_ns > sample->duration_ns + sample->duration_ns / 2;
}

static void put_delta(FILE *out, const char *before, int64_t *previous_us, int64_t ns)
{
	fprintf(out, "%s%" PRId64, before, ns / NS_PER_US - *previous_us);
	*previous_us = ns / NS_PER_US;
}

static void put_samples(struct writer *writer, size_t track)
{
	static const char common[] = ",\"cat\":\"disabled-by-default-v8.cpu_profiler\",\"id\":";
	FILE *out = writer->out;
	struct timeline_event_list samples =
		timeline_track_events(writer->timeline, TIMELINE_SAMPLE, track);
	if (!samples.count)
		return;
	open_event(writer, track, 'P', "Profile", 0);
	fprintf(out, "%s\"0x%zx\",\"args\":{\"data\":{\"startTime\":0}}}", common, track + 1);
	open_event(writer, track, 'P', "ProfileChunk", 0);
	fprintf(out, "%s\"0x%zx\",\"args\":{\"data\":{\"cpuProfile\":{\"nodes\":[", common,
		track + 1);
	put_nodes(writer, track, samples);
	fputs("],\n\"samples\":[", out);
	EACH(sample, samples) {
		fprintf(out, "%s%u", sample == samples.items ? "" : ",",
			writer->nodes[sample->stack]);
		if (is_followed_by_pause(samples, sample))
			fprintf(out, ",%d", IDLE_NODE);
	}
	fputs("]},\n\"timeDeltas\":[", out);
	int64_t previous_us = 0;
	EACH(sample, samples) {
		put_delta(out, sample == samples.items ? "" : ",", &previous_us, sample->time_ns);
		if (is_followed_by_pause(samples, sample))
			put_delta(out, ",", &previous_us, sample->time_ns + sample->duration_ns);
	}
	fputs("]}}}", out);
}

static void put_track(struct writer *writer, size_t number)
{
	const struct timeline_track *track = &writer->timeline->tracks.items[number];
	AUTO_FREE char *title = track_title(track);
	if (track->process || !track->pid) {
		AUTO_FREE char *process = track_process_title(track);
		put_title(writer, number, "process_name", process);
	}
	if (track->unit) {
		put_counter(writer, number, title);
		return;
	}
	put_title(writer, number, "thread_name", title);
	put_spans_and_instants(writer, number);
	put_samples(writer, number);
}

bool export_chrome(FILE *out, const struct chosen_profile *chosen, struct error *error)
{
	const struct timeline *timeline = chosen->timeline;
	AUTO_FREE uint32_t *nodes = xcalloc(timeline->calls.count + 1, sizeof *nodes);
	AUTO_FREE uint32_t *written_for = xcalloc(timeline->calls.count + 1, sizeof *written_for);
	struct writer writer = { out, timeline, chosen->shown_tracks, .nodes = nodes,
				 .written_for = written_for };
	nodes[0] = ROOT_NODE;
	fputs("{\"traceEvents\":[", out);
	for (size_t i = 0; i < timeline->tracks.count; i++)
		if (chosen->shown_tracks[i])
			put_track(&writer, i);
	put_wakes(&writer);
	put_quoted(out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"title\":", chosen->title);
	fprintf(out, ",\"start_monotonic_ns\":\"%" PRId64 "\"}}\n", timeline->start_ns);
	return true;
}
