/* The records that each writer of a process has sent, and the merge of all of them by time. */
#ifndef PLUGINS_MEMORY_TRACE_STREAM_H
#define PLUGINS_MEMORY_TRACE_STREAM_H

#include "plugins/memory/trace/decoder.h"

struct writer_stack {
	uint32_t stack; /* of the findings */
	uint32_t site; /* of the process, for malloc's blocks; NO_NUMBER until it is needed */
};

struct writer_queue {
	VECTOR(uint64_t) words;
	size_t next; /* the words before it have been used */
	uint64_t clock;
	uint32_t thread; /* of the process */
	/* What the writer has defined, by its own numbers. */
	VECTOR(struct writer_stack) stacks;
	VECTOR(uint32_t) modules, names;
};

/* A writer with words left. Its next event's rank is at least this. */
struct turn {
	uint64_t rank;
	uint64_t last_rank; /* that its process's watermark allows */
	struct stream *stream;
	struct writer_queue *writer;
};

struct stream {
	struct decoder *decoder;
	struct process *process;
	struct heap *malloc_heap;
	VECTOR(struct writer_queue) writers;
	struct index writer_numbers;
	uint64_t watermark, began, ended; /* in ticks */
	uint32_t fork_number;
	enum trace_ending ending;
	uint64_t forked_ns; /* when it last forked, or 0 */
	bool is_launcher;
	bool has_begun, has_end; /* the merge has come to its start; its END chunk has come */
	uint64_t sequence; /* of the latest event, lost ones counted too */
	uint64_t noted_sequence; /* the analyser has been told of those up to this */
	uint64_t time_ns; /* of the latest event */
};

struct stream *stream_new(struct decoder *decoder, struct process *process);
bool stream_add(struct stream *stream, uint32_t writer, const void *words, size_t count);
/* The time of the last record that it has been sent. */
uint64_t stream_last_time(const struct stream *stream);
/* Analyses the events of all processes up to that tick, as far as their watermarks allow. */
bool streams_advance(struct decoder *decoder, uint64_t time);
/* The same, with the starts and ends of the processes in their places. In merge.c. */
bool streams_merge(struct decoder *decoder, uint64_t time);
/* Explains the snapshot that is waiting, if there is one. */
bool streams_explain_snapshot(struct decoder *decoder);
/* Notes that the process did something now, while others may have been running. */
void stream_note_activity(const struct stream *stream);
void stream_free(struct stream *stream); /* accepts NULL */

/* For records.c and stream.c. */

/* Events merge by time, and frees go first on a tie. */
static inline uint64_t event_rank(uint64_t ticks, bool is_alloc)
{
	return ticks << 1 | is_alloc;
}

void stream_note_events(struct stream *stream);
/* Gives the size that the block is counted with. */
uint64_t stream_watch_alloc(struct stream *stream, const struct heap *heap, uint32_t site,
			    struct event event);
bool stream_unmatched_free(struct stream *stream, struct heap *heap, struct event event);
bool writer_forget(struct writer_queue *writer);
/* NO_NUMBER on failure. `name` is the writer's number, or 0. */
uint32_t writer_find_site(struct stream *stream, const struct writer_queue *writer, uint32_t stack,
			  uint64_t name, enum heap_class class);
/* Takes a whole record whose tag is TRACE_LONG. */
bool writer_take_long(struct stream *stream, struct writer_queue *writer, const uint64_t *record);

HOT bool stream_alloc(struct stream *stream, struct heap *heap, uint32_t site, struct event event)
{
	stream->sequence++;
	stream->time_ns = event.time_ns;
	if (UNLIKELY(stream->decoder->is_watched))
		event.size = stream_watch_alloc(stream, heap, site, EVENT_COPY(event));
	return heap_alloc(heap, site, event);
}

HOT bool stream_free_block(struct stream *stream, struct heap *heap, struct event event)
{
	stream->sequence++;
	stream->time_ns = event.time_ns;
	enum free_outcome outcome = heap_free(heap, event);
	if (UNLIKELY(outcome == FREE_UNMATCHED))
		return stream_unmatched_free(stream, heap, EVENT_COPY(event));
	if (UNLIKELY(stream->decoder->copy))
		jsonl_write_block(stream->decoder->copy, EVENT_FREE, heap, stream->sequence,
				  NO_NUMBER, EVENT_COPY(event));
	return outcome == FREE_DONE;
}

#endif
