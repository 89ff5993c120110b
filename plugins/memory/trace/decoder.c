#include "plugins/memory/trace/decoder.h"

#include "lib/trace/flight_report.h"
#include "plugins/memory/trace/stream.h"
#include "plugins/memory/trace/trace_file.h"

#define SHORT_CHUNK "a chunk is too short for its kind"

struct payload {
	const char *at, *end;
};

static bool explain(const struct decoder *decoder, struct error *error)
{
	if (decoder->damage)
		return error_set(error, "the trace is damaged: %s", decoder->damage);
	analyser_explain(decoder->analyser, error);
	return false;
}

bool decoder_start(struct decoder *decoder, struct error *error)
{
	decoder->analyser->findings.is_binary = true;
	decoder->is_watched = decoder->copy;
	return stack_table_start(&decoder->stacks, &decoder->analyser->findings) ||
	       explain(decoder, error);
}

static bool take_bytes(struct payload *payload, void *bytes, size_t length)
{
	if ((size_t)(payload->end - payload->at) < length)
		return false;
	memcpy(bytes, payload->at, length);
	payload->at += length;
	return true;
}

static const char *take_string(struct payload *payload)
{
	return decoder_string(&payload->at, payload->end);
}

/* A word of lower-case letters, digits and '_', as caveats and metrics are named. */
static bool is_word(const char *field, size_t size)
{
	return memchr(field, 0, size) && field[0] >= 'a' &&
	       !field[strspn(field, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static bool has_merges(const struct decoder *decoder)
{
	return decoder->header.version > 1;
}

static bool take_process(struct decoder *decoder, const struct trace_chunk *chunk,
			 struct payload *payload)
{
	struct trace_process facts;
	const char *program =
		take_bytes(payload, &facts, sizeof facts) ? take_string(payload) : NULL;
	if (!program)
		return decoder_refuse(decoder, SHORT_CHUNK);
	if (chunk->process != decoder->streams.count)
		return decoder_refuse(decoder, "a process is out of order");
	struct process *process = analyser_process(decoder->analyser, chunk->process);
	if (!process || !VECTOR_PUSH(decoder->streams, stream_new(decoder, process)) ||
	    !decoder->streams.items[chunk->process])
		return false;
	struct stream *stream = decoder->streams.items[chunk->process];
	if (!VECTOR_PUSH(decoder->running, stream))
		return false;
	process->pid = facts.pid;
	stream->began = chunk->time;
	stream->fork_number = chunk->writer;
	stream->is_launcher = facts.flags & TRACE_LAUNCHER;
	process->forked = facts.flags & TRACE_FORKED;
	process->has_other_allocator = facts.flags & TRACE_OTHER_ALLOCATOR;
	if (!has_merges(decoder)) {
		process_set_apart(process);
		decoder->analyser->findings.overlap_unknown = chunk->process > 0;
	}
	process->program = texts_add_string(&decoder->analyser->findings.texts, program);

	/* A trace runs from its last start event, so each carries the time of the first. */
	if (chunk->process == 0)
		decoder->start_ns = decoder_ns(decoder, chunk->time);
	process_note_event(process, EVENT_START, 1, decoder->start_ns);
	if (decoder->copy)
		jsonl_write_start(decoder->copy, process, decoder->start_ns);
	return process->program != NO_NUMBER;
}

static bool take_end(struct stream *stream, uint64_t time, struct payload *payload)
{
	struct trace_end end;
	if (!take_bytes(payload, &end, sizeof end))
		return decoder_refuse(stream->decoder, SHORT_CHUNK);
	stream->has_end = true;
	stream->ending = end.ending;
	stream->ended = larger(time, stream_last_time(stream));
	stream->watermark = UINT64_MAX;
	stream->decoder->analyser->findings.counts_may_vary |= end.threaded != 0;
	return true;
}

static bool take_region(struct stream *stream, struct payload *payload)
{
	enum { LEAST_PAGE_SHIFT = 12, MOST_PAGE_SHIFT = 18, ADDRESS_BITS = 60 };
	struct decoder *decoder = stream->decoder;
	struct process *process = stream->process;
	struct trace_region shape;
	if (!take_bytes(payload, &shape, sizeof shape) ||
	    (size_t)(payload->end - payload->at) < region_bitmap_bytes(&shape))
		return decoder_refuse(decoder, SHORT_CHUNK);
	const char *present = payload->at;
	payload->at += region_bitmap_bytes(&shape);
	const char *file = take_string(payload);
	if (!streams_explain_snapshot(decoder))
		return false;
	const struct region *last =
		process->regions.count ? &process->regions.items[process->regions.count - 1] : NULL;
	if (!file || shape.kind >= TRACE_REGION_KINDS || shape.pages > TRACE_REGION_MAX_PAGES ||
	    shape.page_shift < LEAST_PAGE_SHIFT || shape.page_shift > MOST_PAGE_SHIFT ||
	    (shape.start | shape.other_bytes << 12) >> ADDRESS_BITS ||
	    (last && shape.start < region_end(&last->shape)))
		return decoder_refuse(decoder, "a region is impossible, or out of order");
	return resident_add_region(process, &shape, present, file);
}

static bool take_snapshot(struct decoder *decoder, uint64_t time, struct payload *payload)
{
	struct findings *findings = &decoder->analyser->findings;
	struct trace_snapshot snapshot;
	if (!take_bytes(payload, &snapshot, sizeof snapshot))
		return decoder_refuse(decoder, SHORT_CHUNK);
	findings->resident_high_water_bytes =
		larger(findings->resident_high_water_bytes, snapshot.high_water_bytes);
	if (!streams_explain_snapshot(decoder))
		return false;
	decoder->snapshot_time = larger(time, 1);
	return true;
}

static bool take_unreachable(struct stream *stream, struct payload *payload)
{
	for (uint64_t word; take_bytes(payload, &word, sizeof word);)
		if (!process_note_lost(stream->process, word & ~(uint64_t)TRACE_LOST_INDIRECTLY,
				       word & TRACE_LOST_INDIRECTLY))
			return decoder_refuse(stream->decoder, "a lost block is not live");
	return true;
}

static bool take_settings(struct decoder *decoder, struct payload *payload)
{
	struct trace_settings settings;
	if (!take_bytes(payload, &settings, sizeof settings))
		return decoder_refuse(decoder, SHORT_CHUNK);
	decoder->analyser->findings.origin_ns = settings.origin_ns;
	decoder->analyser->findings.sample_bytes = settings.sample_bytes;
	decoder->analyser->findings.has_mappings = settings.records_mappings;
	decoder->is_watched |= settings.sample_bytes != 0;
	return true;
}

static bool take_process_chunk(struct decoder *decoder, const struct trace_chunk *chunk,
			       struct payload *payload)
{
	if (chunk->process >= decoder->streams.count || !decoder->streams.items[chunk->process] ||
	    decoder->streams.items[chunk->process]->has_end)
		return decoder_refuse(decoder, "a chunk is of no running process");
	struct stream *stream = decoder->streams.items[chunk->process];
	if (chunk->kind == TRACE_CHUNK_RECORDS)
		return stream_add(stream, chunk->writer, payload->at,
				  chunk->size / sizeof(uint64_t));
	if (chunk->kind == TRACE_CHUNK_REGION)
		return take_region(stream, payload);
	if (chunk->kind == TRACE_CHUNK_UNREACHABLE)
		return take_unreachable(stream, payload);
	if (chunk->kind == TRACE_CHUNK_SEARCHED)
		stream->process->searched = true;
	else if (chunk->kind == TRACE_CHUNK_WATERMARK)
		stream->watermark = chunk->time;
	else if (!take_end(stream, chunk->time, payload))
		return false;
	return has_merges(decoder) || streams_merge(decoder, UINT64_MAX);
}

static bool take_note(struct decoder *decoder, struct payload *payload)
{
	struct trace_note note;
	const char *message = take_bytes(payload, &note, sizeof note) ? take_string(payload) : NULL;
	if (!message || !message[0] || !is_word(note.kind, sizeof note.kind))
		return decoder_refuse(decoder, "a note has no kind or no message");
	return findings_add_note(&decoder->analyser->findings, note.kind, message,
				 note.invalidates);
}

static bool take_figure(struct decoder *decoder, struct payload *payload)
{
	struct findings *findings = &decoder->analyser->findings;
	struct trace_figure given;
	if (!take_bytes(payload, &given, sizeof given) || !is_word(given.name, sizeof given.name))
		return decoder_refuse(decoder, "a figure has no name");
	struct tracer_figure figure = { given.count,
					texts_add_string(&findings->texts, given.name) };
	return figure.name != NO_NUMBER && VECTOR_PUSH(findings->tracer_figures, figure);
}

static uint32_t take_module(struct decoder *decoder, struct payload *payload)
{
	const char *path = take_string(payload), *build_id = take_string(payload);
	if (!path || !build_id) {
		decoder_refuse(decoder, SHORT_CHUNK);
		return NO_NUMBER;
	}
	payload->at += (payload->end - payload->at) % 8;
	return stack_table_module(&decoder->stacks, path, build_id);
}

static bool take_allocators(struct decoder *decoder, struct payload *payload)
{
	uint32_t module = take_module(decoder, payload);
	if (module == NO_NUMBER)
		return false;
	for (struct code_range range; take_bytes(payload, &range, sizeof range);)
		if (!VECTOR_PUSH(decoder->stacks.modules.items[module].allocators.each, range))
			return false;
	return true;
}

static bool take_runtime_frame(struct decoder *decoder, struct payload *payload)
{
	uint32_t module = take_module(decoder, payload);
	uint64_t offset;
	if (module == NO_NUMBER)
		return false;
	if (!take_bytes(payload, &offset, sizeof offset))
		return decoder_refuse(decoder, SHORT_CHUNK);
	uint32_t frame = stack_table_frame(&decoder->stacks, module, offset);
	if (frame != NO_NUMBER)
		decoder->stacks.owners.items[frame] = OWNER_RUNTIME;
	return frame != NO_NUMBER;
}

static bool take_name(struct decoder *decoder, struct payload *payload)
{
	struct findings *findings = &decoder->analyser->findings;
	uint32_t module = take_module(decoder, payload);
	if (module == NO_NUMBER)
		return false;
	struct trace_file_name place;
	if (!take_bytes(payload, &place, sizeof place))
		return decoder_refuse(decoder, SHORT_CHUNK);
	const char *function = take_string(payload), *file = take_string(payload);
	if (!function || !file)
		return decoder_refuse(decoder, SHORT_CHUNK);
	uint32_t number = stack_table_frame(&decoder->stacks, module, place.offset);
	if (number == NO_NUMBER)
		return false;
	const struct frame *frame = &findings->frames.items[number];
	if (frame->name_count &&
	    frame->first_name + frame->name_count != findings->frame_names.count)
		return decoder_refuse(decoder, "a frame is named twice");
	return findings_name_frame(findings, number, function, file, place.line);
}

static bool take_chunk(struct decoder *decoder, const struct trace_chunk *chunk,
		       struct payload *payload)
{
	switch (chunk->kind) {
	case TRACE_CHUNK_PROCESS:
		return take_process(decoder, chunk, payload);
	case TRACE_CHUNK_RECORDS:
	case TRACE_CHUNK_WATERMARK:
	case TRACE_CHUNK_END:
	case TRACE_CHUNK_REGION:
	case TRACE_CHUNK_UNREACHABLE:
	case TRACE_CHUNK_SEARCHED:
		return take_process_chunk(decoder, chunk, payload);
	case TRACE_CHUNK_MERGE:
		return streams_merge(decoder, chunk->time);
	case TRACE_CHUNK_SNAPSHOT:
		return take_snapshot(decoder, chunk->time, payload);
	case TRACE_CHUNK_SETTINGS:
		return take_settings(decoder, payload);
	case TRACE_FILE_CHUNK_RUNTIME_FRAME:
		return take_runtime_frame(decoder, payload);
	case TRACE_CHUNK_NOTE:
		return take_note(decoder, payload);
	case TRACE_CHUNK_FIGURE:
		return take_figure(decoder, payload);
	case TRACE_FILE_CHUNK_ALLOCATORS:
		return take_allocators(decoder, payload);
	case TRACE_FILE_CHUNK_NAME:
		return take_name(decoder, payload);
	default:
		decoder->finished |= chunk->kind == TRACE_CHUNK_FINISH;
		return true;
	}
}

static bool take_flight_report(struct decoder *decoder, const char *bytes, size_t size,
			       struct error *error)
{
	AUTO_FREE char *report =
		flight_report_parse(bytes, strnlen(bytes, size), "the flight report", 1, error);
	return report && (findings_set_flight_report(&decoder->analyser->findings, report) ||
			  explain(decoder, error));
}

bool decoder_feed(struct decoder *decoder, const struct trace_chunk *chunk, const void *payload,
		  struct error *error)
{
	if (chunk->size > TRACE_MAX_PAYLOAD || chunk->size % 8)
		return decoder_refuse(decoder, "a chunk has an impossible size") ||
		       explain(decoder, error);
	const char *bytes = chunk->size ? payload : "";
	if (chunk->kind == TRACE_CHUNK_FLIGHT)
		return take_flight_report(decoder, bytes, chunk->size, error);
	return take_chunk(decoder, chunk, &(struct payload){ bytes, bytes + chunk->size }) ||
	       explain(decoder, error);
}

bool decoder_finish(struct decoder *decoder, bool cut, struct error *error)
{
	if (!streams_merge(decoder, UINT64_MAX))
		return explain(decoder, error);
	return (decoder->finished && !cut) ||
	       findings_add_note(&decoder->analyser->findings, "capture_truncated",
				 "the trace is cut short, so its last events or its names are "
				 "missing; copy the whole file again, or trace again with room on "
				 "the disk",
				 false) ||
	       explain(decoder, error);
}

void decoder_free(struct decoder *decoder)
{
	VECTOR_EACH(stream, decoder->streams)
		stream_free(*stream);
	store_free((void *)decoder->streams.items);
	store_free((void *)decoder->running.items);
	store_free(decoder->turns.items);
	stack_table_free(&decoder->stacks);
}
