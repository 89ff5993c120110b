#include "plugins/memory/supervisor/chunks.h"

#include <string.h>

#include "lib/proc/program.h"

struct trace_header chunks_header(const struct segment *segment)
{
	struct trace_header header = { .version = TRACE_VERSION,
				       .size = sizeof header,
				       .origin = segment->created.ticks,
				       .ns_per_tick_q32 = segment->ns_per_tick_q32 };
	memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
	return header;
}

static void put_start(void *context, uint32_t process, const struct ring_image *image)
{
	const struct chunk_maker *maker = context;
	coverage_image(maker->coverage, image);
	inspector_add(maker->inspector, process, image);
	size_t length = strlen(image->program);
	uint32_t size = feed_size(sizeof(struct trace_process), length);
	AUTO_FREE struct trace_process *payload = xcalloc(1, size);
	payload->pid = (uint32_t)image->pid.number;
	payload->flags = (image->flags & RING_FORKED ? TRACE_FORKED : 0) |
			 (program_is_launcher(image->program) ? TRACE_LAUNCHER : 0) |
			 (image->flags & IMAGE_OTHER_ALLOCATOR ? TRACE_OTHER_ALLOCATOR : 0);
	memcpy(payload->program, image->program, length);
	feed_put(&maker->feed,
		 (struct trace_chunk){ TRACE_CHUNK_PROCESS, size, process, image->fork_number,
				       image->began },
		 payload);
}

static void put_records(void *context, uint32_t process, uint32_t writer, const uint64_t *words,
			size_t count)
{
	const struct chunk_maker *maker = context;
	feed_put(
		&maker->feed,
		(struct trace_chunk){ TRACE_CHUNK_RECORDS, (uint32_t)(count * 8), process, writer },
		words);
}

static void put_end(void *context, uint32_t process, const struct drain_end *end)
{
	static const enum trace_ending endings[] = { [DRAIN_EXITED] = TRACE_EXITED,
						     [DRAIN_REPLACED] = TRACE_REPLACED,
						     [DRAIN_LEFT_RUNNING] = TRACE_LEFT_RUNNING };
	const struct chunk_maker *maker = context;
	inspector_remove(maker->inspector, process);
	_Alignas(8) struct trace_end payload = { endings[end->ending], end->threaded };
	feed_put(&maker->feed,
		 (struct trace_chunk){ TRACE_CHUNK_END, sizeof payload, process, 0, end->time },
		 &payload);
}

static void put_watermark(void *context, uint32_t process, uint64_t time)
{
	const struct chunk_maker *maker = context;
	feed_put(&maker->feed, (struct trace_chunk){ TRACE_CHUNK_WATERMARK, 0, process, 0, time },
		 NULL);
}

static void put_merge(void *context, uint64_t time)
{
	const struct chunk_maker *maker = context;
	feed_put(&maker->feed, (struct trace_chunk){ TRACE_CHUNK_MERGE, .time = time }, NULL);
}

struct drain_client chunks_client(struct chunk_maker *maker)
{
	return (struct drain_client){ maker,   put_start,     put_records,
				      put_end, put_watermark, put_merge };
}
