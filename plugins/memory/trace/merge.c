/* Puts the starts and ends of processes, snapshots and checkpoints in their places among the
 * events. */
#include <math.h>

#include "lib/base/clock.h"
#include "plugins/memory/trace/stream.h"

/* A child that has not appeared by then was killed before it could run. */
#define FORK_PATIENCE_NS (5 * NS_PER_S)

/* A parent that only waits for its child races with nothing. What a shell does meanwhile changes
 * no count, but may or may not be part of the peak. */
void stream_note_activity(const struct stream *stream)
{
	struct analyser *analyser = stream->decoder->analyser;
	struct findings *findings = &analyser->findings;
	if (findings->counts_may_vary)
		return;
	bool races = analyser->inheritance.forks.count && stream->forked_ns &&
		     stream->time_ns > stream->forked_ns;
	VECTOR_EACH(other, stream->decoder->running)
		races |= (*other)->has_begun && (*other)->began > stream->began;
	findings->peak_may_vary |= races;
	findings->counts_may_vary |= races && !stream->is_launcher;
}

static void begin_stream(struct stream *stream)
{
	stream->has_begun = true;
	if (stream->process->forked)
		stream->process->inheritance_known =
			inheritance_adopt(stream->process, stream->fork_number);
}

static bool stream_has_live_blocks(const struct stream *stream)
{
	return stream->malloc_heap->gauge->live_bytes != 0;
}

static bool end_stream(struct stream **place)
{
	struct stream *stream = *place;
	struct decoder *decoder = stream->decoder;
	struct process *process = stream->process;
	struct findings *findings = &decoder->analyser->findings;
	stream_note_activity(stream);
	decoder->latest_ns = larger(decoder->latest_ns, decoder_ns(decoder, stream->ended));
	uint64_t sequence = add_saturating(stream->sequence, 1);
	process_note_event(process, EVENT_STOP, sequence, decoder->latest_ns);
	const char *ending = stream->ending == TRACE_REPLACED	    ? "exec"
			     : stream->ending == TRACE_LEFT_RUNNING ? "left_running"
								    : NULL;
	findings->processes_left_running += stream->ending == TRACE_LEFT_RUNNING;
	if (!ending && (process->searched || !stream_has_live_blocks(stream)))
		findings->processes_searched++;
	else if (!ending && !stream->is_launcher)
		findings->processes_not_searched++;
	if (decoder->copy)
		jsonl_write_stop(decoder->copy, process, sequence, decoder->latest_ns, ending);
	decoder->streams.items[process->number] = NULL;
	*place = decoder->running.items[--decoder->running.count];
	stream_free(stream);
	return (!ending || process_drop_blocks(process)) && process_end(process);
}

static uint64_t next_boundary(const struct stream *stream)
{
	return stream->has_begun ? stream->ended : stream->began;
}

/* The process that is the next to begin or end, if it does so by that time. */
static struct stream **find_next(const struct decoder *decoder, uint64_t time)
{
	struct stream **next = NULL;
	VECTOR_EACH(stream, decoder->running)
		if ((!(*stream)->has_begun || (*stream)->has_end) &&
		    next_boundary(*stream) <= time &&
		    (!next || next_boundary(*stream) < next_boundary(*next)))
			next = stream;
	return next;
}

static bool pass_boundaries(struct decoder *decoder, uint64_t time)
{
	for (struct stream **next; (next = find_next(decoder, time));) {
		if (!streams_advance(decoder, next_boundary(*next)))
			return false;
		if (!(*next)->has_begun)
			begin_stream(*next);
		else if (!end_stream(next))
			return false;
	}
	return streams_advance(decoder, time);
}

bool streams_explain_snapshot(struct decoder *decoder)
{
	uint64_t time = decoder->snapshot_time;
	decoder->snapshot_time = 0;
	return !time || resident_explain(decoder->analyser, decoder_ns(decoder, time));
}

/* Nothing happens in a long pause, so the checkpoints in it find what came before. */
static bool pass_checkpoints(struct decoder *decoder, uint64_t time)
{
	for (uint64_t due_ns;
	     time != UINT64_MAX && (due_ns = analyser_next_checkpoint_ns(decoder->analyser)) <
					   decoder_ns(decoder, time);) {
		double ticks = 0x1p32 * (double)due_ns / (double)decoder->header.ns_per_tick_q32;
		uint64_t due =
			add_saturating(decoder->header.origin, (uint64_t)fmin(ticks, 0x1p63));
		if (!pass_boundaries(decoder, smaller(due, time)) ||
		    !analyser_take_checkpoint(decoder->analyser))
			return false;
	}
	return pass_boundaries(decoder, time);
}

bool streams_merge(struct decoder *decoder, uint64_t time)
{
	uint64_t snapshot = decoder->snapshot_time;
	if (snapshot && snapshot <= time &&
	    (!pass_checkpoints(decoder, snapshot) || !streams_explain_snapshot(decoder)))
		return false;
	if (!pass_checkpoints(decoder, time))
		return false;
	inheritance_cancel(decoder->analyser, 0,
			   larger(decoder->latest_ns, FORK_PATIENCE_NS) - FORK_PATIENCE_NS);
	return true;
}
