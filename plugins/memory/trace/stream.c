#include "plugins/memory/trace/stream.h"

struct stream *stream_new(struct decoder *decoder, struct process *process)
{
	struct heap *heap = process_heap(process, 0);
	struct stream *stream = heap ? store_new(1, sizeof *stream) : NULL;
	if (stream)
		*stream = (struct stream){ .decoder = decoder,
					   .process = process,
					   .malloc_heap = heap,
					   .sequence = 1, /* its start */
					   .noted_sequence = 1 };
	return stream;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	VECTOR_EACH(writer, stream->writers) {
		store_free(writer->words.items);
		store_free(writer->stacks.items);
		store_free(writer->modules.items);
		store_free(writer->names.items);
	}
	store_free(stream->writers.items);

	index_free(&stream->writer_numbers);
	store_free(stream);
}

static struct writer_queue *find_writer(struct stream *stream, uint32_t id)
{
	uint32_t number = index_find(&stream->writer_numbers, id);
	if (number != NO_NUMBER)
		return &stream->writers.items[number];
	number = (uint32_t)stream->writers.count;
	bool made = VECTOR_PUSH(stream->writers, (struct writer_queue){ .thread = NO_NUMBER }) &&
		    writer_forget(&stream->writers.items[number]) &&
		    index_add(&stream->writer_numbers, id, number);
	return made ? &stream->writers.items[number] : NULL;
}

bool stream_add(struct stream *stream, uint32_t id, const void *words, size_t count)
{
	struct writer_queue *writer = find_writer(stream, id);
	if (!writer || !count)
		return writer != NULL;
	size_t left = writer->words.count - writer->next;
	if (writer->next && writer->next >= left) {
		memcpy(writer->words.items, writer->words.items + writer->next,
		       left * sizeof(uint64_t));
		writer->words.count = left;
		writer->next = 0;
	}
	if (!VECTOR_RESERVE(writer->words, count))
		return false;
	memcpy(writer->words.items + writer->words.count, words, count * sizeof(uint64_t));
	writer->words.count += count;
	return true;
}

void stream_note_events(struct stream *stream)
{
	process_note_run(stream->process, stream->noted_sequence + 1,
			 stream->sequence - stream->noted_sequence, stream->time_ns);
	stream->noted_sequence = stream->sequence;
	stream->decoder->latest_ns = larger(stream->decoder->latest_ns, stream->time_ns);
}

/* Gives the rank of the record, which is 0 unless it is an event. */
HOT uint64_t rank_of(const struct writer_queue *writer, uint64_t word)
{
	if (LIKELY(trace_tag(word) != TRACE_LONG))
		return event_rank(writer->clock + trace_delta(word),
				  trace_tag(word) == TRACE_ALLOC);
	enum trace_long_kind kind = trace_long_kind(word);
	if (!trace_is_timed(kind))
		return 0;
	return event_rank(writer->clock, kind == TRACE_WIDE_ALLOC);
}

HOT struct event short_event(const struct stream *stream, struct writer_queue *writer,
			     uint64_t word)
{
	writer->clock += trace_delta(word);
	return (struct event){ .time_ns = decoder_ns(stream->decoder, writer->clock),
			       .address = trace_address(word),
			       .thread = &stream->process->threads.items[writer->thread] };
}

HOT bool take_alloc(struct stream *stream, struct writer_queue *writer, const uint64_t *record)
{
	uint32_t stack = record[1] >> 32;
	uint32_t site = stack < writer->stacks.count ? writer->stacks.items[stack].site : NO_NUMBER;
	if (UNLIKELY(site == NO_NUMBER) &&
	    (site = writer_find_site(stream, writer, stack, 0, CLASS_MALLOC)) == NO_NUMBER)
		return false;
	struct event event = short_event(stream, writer, record[0]);
	event.size = (uint32_t)record[1];
	return stream_alloc(stream, stream->malloc_heap, site, event);
}

/* Gives the place after the record, or NULL. */
HOT const uint64_t *take_record(struct stream *stream, struct writer_queue *writer,
				const uint64_t *at, const uint64_t *end)
{
	enum trace_tag tag = trace_tag(*at);
	if (tag == TRACE_FREE)
		return stream_free_block(stream, stream->malloc_heap,
					 short_event(stream, writer, *at))
			       ? at + 1
			       : NULL;
	if (LIKELY(tag == TRACE_ALLOC && end - at > 1))
		return take_alloc(stream, writer, at) ? at + 2 : NULL;
	if (tag == TRACE_LONG && end - at > trace_long_words(*at))
		return writer_take_long(stream, writer, at) ? at + 1 + trace_long_words(*at) : NULL;
	decoder_refuse(stream->decoder, "a record is cut short, or has no known tag");
	return NULL;
}

/* Fetches the bucket of a far event, and the block of a near one. A word that is no event gives
 * an address too, which does no harm. */
HOT void look_ahead(const struct blocks *blocks, const uint64_t *at, const uint64_t *end)
{
	/* In step with runs of frees, of allocations, and of both in turn. */
	enum { NEAR = 12, FAR = 36 };
	/* The buckets of a smaller table are near enough to be read when the block is fetched. */
	enum { CACHED_BLOCKS = 8192 };
	if (end - at <= FAR)
		return;
	if (blocks->used > CACHED_BLOCKS)
		__builtin_prefetch(blocks_bucket(blocks, trace_address(at[FAR])));
	__builtin_prefetch(&blocks->slots[*blocks_bucket(blocks, trace_address(at[NEAR]))]);
}

/* Takes the writer's records until one ranks above `limit`. */
HOT bool take_turn(struct turn *turn, uint64_t limit)
{
	struct stream *stream = turn->stream;
	uint64_t sequence = stream->sequence;
	struct writer_queue *writer = turn->writer;
	const uint64_t *at = writer->words.items + writer->next;
	const uint64_t *end = writer->words.items + writer->words.count;
	uint64_t rank = 0;
	while (at < end && (rank = rank_of(writer, *at)) <= limit) {
		look_ahead(&stream->malloc_heap->blocks, at, end);
		if (!(at = take_record(stream, writer, at, end)))
			return false;
	}
	writer->next = (size_t)(at - writer->words.items);
	turn->rank = rank;
	if (stream->sequence != sequence)
		stream_note_activity(stream);
	return true;
}

static inline size_t earlier_child(const struct turn *turns, size_t count, size_t parent)
{
	size_t child = 2 * parent + 1;
	return child + (child + 1 < count && turns[child + 1].rank < turns[child].rank);
}

static inline void sift_down(struct turn *turns, size_t count)
{
	struct turn moved = turns[0];
	size_t at = 0;
	for (size_t child;
	     (child = earlier_child(turns, count, at)) < count && turns[child].rank < moved.rank;
	     at = child)
		turns[at] = turns[child];
	turns[at] = moved;
}

static uint64_t last_rank_at(uint64_t time)
{
	return time >> 63 ? UINT64_MAX : event_rank(time, true);
}

/* Until a writer names its thread, that is thread 0. */
static bool list_turns(struct stream *stream, uint64_t time)
{
	uint64_t last_rank = last_rank_at(smaller(time, stream->watermark));
	VECTOR_EACH(writer, stream->writers) {
		if (writer->next == writer->words.count)
			continue;
		if (writer->thread == NO_NUMBER &&
		    (writer->thread = process_thread(stream->process, 0)) == NO_NUMBER)
			return false;
		if (!VECTOR_PUSH(stream->decoder->turns,
				 (struct turn){ 0, last_rank, stream, writer }))
			return false;
	}
	return true;
}

bool streams_advance(struct decoder *decoder, uint64_t time)
{
	decoder->turns.count = 0;
	VECTOR_EACH(stream, decoder->running)
		if (!list_turns(*stream, time))
			return false;
	struct turn *turns = decoder->turns.items;
	for (size_t count = decoder->turns.count; count;) {
		uint64_t limit =
			count > 1 ? turns[earlier_child(turns, count, 0)].rank : UINT64_MAX;
		if (!take_turn(turns, smaller(limit, turns->last_rank)))
			return false;
		if (turns->writer->next == turns->writer->words.count ||
		    turns->rank > turns->last_rank)
			turns[0] = turns[--count];
		sift_down(turns, count);
	}
	VECTOR_EACH(stream, decoder->running)
		stream_note_events(*stream);
	return true;
}

static uint64_t writer_last_time(const struct writer_queue *writer)
{
	uint64_t clock = writer->clock;
	for (size_t at = writer->next; at < writer->words.count;) {
		uint64_t word = writer->words.items[at++];
		if (trace_tag(word) != TRACE_LONG) {
			clock += trace_delta(word);
			at += trace_tag(word) == TRACE_ALLOC;
			continue;
		}
		if (trace_long_kind(word) == TRACE_TIME && at < writer->words.count)
			clock = writer->words.items[at];
		at += trace_long_words(word);
	}
	return clock;
}

uint64_t stream_last_time(const struct stream *stream)
{
	uint64_t time = 0;
	VECTOR_EACH(writer, stream->writers)
		time = larger(time, writer_last_time(writer));
	return time;
}
