/* The records that are not a plain allocation or free: definitions, marks, mappings, forks and
 * losses. */
#include <math.h>

#include "plugins/memory/trace/stream.h"

#define SHORT_RECORD "a record is too short for its kind"

static uint32_t unknown_pool(struct analyser *analyser, enum heap_class class)
{
	return analyser_named_pool(analyser,
				   texts_add_string(&analyser->findings.texts, "[unknown]"), class);
}

/* A sampled block stands for as many as make the sums unbiased. */
uint64_t stream_watch_alloc(struct stream *stream, const struct heap *heap, uint32_t site,
			    struct event event)
{
	struct findings *findings = &heap->analyser->findings;
	const struct process_site *own = &heap->process->sites.items[site];
	if (stream->decoder->copy)
		jsonl_write_block(stream->decoder->copy, EVENT_ALLOC, heap, stream->sequence,
				  own->pool, event);
	if (!findings->sample_bytes || heap->number)
		return event.size;
	double weight = -1 / expm1(-((double)event.size + 1) / (double)findings->sample_bytes);
	findings->sites.items[own->site].estimated_allocations += weight;
	findings->allocations_variance += weight * (weight - 1);
	return (uint64_t)fmin(round(weight * (double)event.size), 0x1p63);
}

bool stream_unmatched_free(struct stream *stream, struct heap *heap, struct event event)
{
	if (heap->analyser->findings.sample_bytes && !heap->number)
		return true;
	uint32_t pool = unknown_pool(heap->analyser, heap->class);
	if (pool == NO_NUMBER)
		return false;
	heap_unmatched_free(heap, pool, event);
	if (stream->decoder->copy)
		jsonl_write_block(stream->decoder->copy, EVENT_FREE, heap, stream->sequence, pool,
				  event);
	return true;
}

bool writer_forget(struct writer_queue *writer)
{
	writer->stacks.count = writer->modules.count = writer->names.count = 0;
	return VECTOR_PUSH(writer->stacks, (struct writer_stack){ STACK_ROOT, NO_NUMBER }) &&
	       VECTOR_PUSH(writer->stacks, (struct writer_stack){ STACK_CUT_ROOT, NO_NUMBER }) &&
	       VECTOR_PUSH(writer->modules, NO_NUMBER) && VECTOR_PUSH(writer->names, NO_NUMBER);
}

uint32_t writer_find_site(struct stream *stream, const struct writer_queue *writer, uint32_t stack,
			  uint64_t name, enum heap_class class)
{
	struct analyser *analyser = stream->decoder->analyser;
	if (stack >= writer->stacks.count || name >= writer->names.count) {
		decoder_refuse(stream->decoder, "an allocation's stack or name was never defined");
		return NO_NUMBER;
	}
	struct writer_stack *own = &writer->stacks.items[stack];
	uint32_t call_site = stack_table_call_site(&stream->decoder->stacks, own->stack);
	if (call_site == NO_NUMBER)
		return NO_NUMBER;
	uint32_t frame = stack_table_user_frame(&stream->decoder->stacks, call_site), pool;
	if (name)
		pool = analyser_named_pool(analyser, writer->names.items[name], class);
	else if (frame != NO_NUMBER)
		pool = analyser_call_site_pool(analyser, frame, class);
	else
		pool = unknown_pool(analyser, class);
	uint32_t site = process_site(stream->process, pool, call_site);
	if (!name && class == CLASS_MALLOC)
		own->site = site;
	return site;
}

static bool define_frames(struct decoder *decoder, struct writer_queue *writer, uint32_t caller,
			  const uint64_t *frames, size_t count)
{
	if (caller >= writer->stacks.count)
		return decoder_refuse(decoder, "a stack's caller was never defined");
	uint32_t stack = writer->stacks.items[caller].stack;
	for (size_t i = 0; i < count; i++) {
		size_t module = frames[i] >> TRACE_MODULE_SHIFT;
		uint64_t offset = frames[i] & ((UINT64_C(1) << TRACE_MODULE_SHIFT) - 1);
		if (module >= writer->modules.count)
			return decoder_refuse(decoder, "a frame's module was never defined");
		uint32_t frame =
			stack_table_frame(&decoder->stacks, writer->modules.items[module], offset);
		if (frame == NO_NUMBER || !stack_table_is_tracer(&decoder->stacks, frame))
			stack = stack_table_push(&decoder->stacks, stack, frame);
		if (stack == NO_NUMBER ||
		    !VECTOR_PUSH(writer->stacks, (struct writer_stack){ stack, NO_NUMBER }))
			return false;
	}
	return true;
}

static bool define_module(struct stream *stream, struct writer_queue *writer, const char *at,
			  const char *end)
{
	struct decoder *decoder = stream->decoder;
	const char *path = decoder_string(&at, end), *build_id = decoder_string(&at, end);
	if (!path || !build_id)
		return decoder_refuse(decoder, SHORT_RECORD);
	size_t known = decoder->stacks.modules.count;
	uint32_t module = stack_table_module(&decoder->stacks, path, build_id);
	if (decoder->stacks.modules.count > known && decoder->stacks.live.meet_module)
		decoder->stacks.live.meet_module(decoder->stacks.live.context,
						 (int)stream->process->pid, path, build_id);
	return module != NO_NUMBER && VECTOR_PUSH(writer->modules, module);
}

static bool define_name(struct decoder *decoder, struct writer_queue *writer, const char *at,
			const char *end)
{
	const char *name = decoder_string(&at, end);
	if (!name)
		return decoder_refuse(decoder, SHORT_RECORD);
	uint32_t text = texts_add_string(&decoder->analyser->findings.texts, name);
	return text != NO_NUMBER && VECTOR_PUSH(writer->names, text);
}

/* Each block gets a free of its own, so that a copy in JSON Lines needs no other kind of event. */
static bool reset_heap(struct stream *stream, struct heap *heap, struct event event)
{
	for (uint32_t slot = 1; slot < heap->blocks.used; slot++) {
		event.address = heap->blocks.slots[slot].address;
		if (event.address && !stream_free_block(stream, heap, event))
			return false;
	}
	/* So the next reset walks only the slots that were used since this one. */
	heap->blocks.used = 1;
	heap->blocks.unused = 0;
	return true;
}

static bool take_wide(struct stream *stream, struct writer_queue *writer, const uint64_t *record)
{
	struct trace_wide wide;
	if (trace_long_words(*record) < sizeof wide / sizeof *record)
		return decoder_refuse(stream->decoder, SHORT_RECORD);
	memcpy(&wide, record + 1, sizeof wide);
	struct heap *heap = process_heap(stream->process, wide.heap);
	if (!heap)
		return false;
	struct event event = { .time_ns = decoder_ns(stream->decoder, writer->clock),
			       .address = wide.address,
			       .thread = &stream->process->threads.items[writer->thread] };
	if (trace_long_kind(*record) == TRACE_RESET)
		return reset_heap(stream, heap, event);
	event.size = wide.size;
	if (trace_long_kind(*record) == TRACE_WIDE_FREE)
		return stream_free_block(stream, heap, event);
	uint32_t site =
		writer_find_site(stream, writer, trace_long_value(*record), wide.name, heap->class);
	return site != NO_NUMBER && stream_alloc(stream, heap, site, event);
}

static bool take_mapping(struct stream *stream, const struct writer_queue *writer,
			 const uint64_t *record)
{
	enum trace_long_kind kind = trace_long_kind(*record);
	uint32_t stack = trace_long_value(*record);
	if (trace_long_words(*record) < 2)
		return decoder_refuse(stream->decoder, SHORT_RECORD);
	if (stack >= writer->stacks.count)
		return decoder_refuse(stream->decoder, "a mapping's stack was never defined");
	if (kind == TRACE_UNMAP)
		return mappings_unmap(&stream->process->mappings, record[1], record[2]);
	return mappings_map(stream->process, record[1], record[2],
			    kind == TRACE_MAP ? writer->stacks.items[stack].stack : NO_NUMBER);
}

static void take_loss(struct stream *stream, uint64_t count)
{
	stream_note_events(stream);
	stream->noted_sequence = stream->sequence += count;
}

bool writer_take_long(struct stream *stream, struct writer_queue *writer, const uint64_t *record)
{
	struct decoder *decoder = stream->decoder;
	const uint64_t *words = record + 1;
	size_t count = trace_long_words(*record);
	switch (trace_long_kind(*record)) {
	case TRACE_TIME:
		if (count)
			writer->clock = words[0];
		return count || decoder_refuse(decoder, SHORT_RECORD);
	case TRACE_LOST:
		if (count)
			take_loss(stream, words[0]);
		return count || decoder_refuse(decoder, SHORT_RECORD);
	case TRACE_THREAD:
		writer->thread = process_thread(stream->process, trace_long_value(*record));
		if (writer->thread != NO_NUMBER && count)
			stream->process->threads.items[writer->thread].stack_end = words[0];
		return writer->thread != NO_NUMBER;
	case TRACE_MODULE:
		return define_module(stream, writer, (const char *)words,
				     (const char *)(words + count));
	case TRACE_NAME:
		return define_name(decoder, writer, (const char *)words,
				   (const char *)(words + count));
	case TRACE_FRAMES:
		return define_frames(decoder, writer, trace_long_value(*record), words, count);
	case TRACE_FORK:
		stream->forked_ns = decoder_ns(decoder, writer->clock);
		return inheritance_fork(stream->malloc_heap, trace_long_value(*record),
					stream->forked_ns);
	case TRACE_FORK_FAILED:
		inheritance_cancel(decoder->analyser, trace_long_value(*record), 0);
		return true;
	case TRACE_MAP:
	case TRACE_ALLOCATOR_MAP:
	case TRACE_UNMAP:
		return take_mapping(stream, writer, record);
	case TRACE_FORGET:
		return writer_forget(writer);
	case TRACE_WIDE_ALLOC:
	case TRACE_WIDE_FREE:
	case TRACE_RESET:
		return take_wide(stream, writer, record);
	default:
		return true;
	}
}
