#include "lib/perfevent/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int perfevent_ring_map(struct perfevent_ring *ring, int fd, size_t wanted, size_t least)
{
	int saved = errno, failure = 0;
	size_t page = getpagesize(), size = page;
	while (size < wanted)
		size *= 2;
	*ring = (struct perfevent_ring){ 0 };
	for (;; size /= 2) {
		void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (memory != MAP_FAILED) {
			*ring = (struct perfevent_ring){ memory, (unsigned char *)memory + page,
							 size };
			break;
		}
		if ((errno != EPERM && errno != ENOMEM) || size == page || size / 2 < least) {
			failure = -errno;
			break;
		}
	}
	errno = saved;
	return failure;
}

void perfevent_ring_unmap(struct perfevent_ring *ring)
{
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->size);
	*ring = (struct perfevent_ring){ 0 };
}

static void move_tail(struct perfevent_ring *ring, uint64_t tail)
{
	__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
}

const struct perf_event_header *perfevent_ring_peek(struct perfevent_ring *ring, void *scratch,
						    size_t scratch_size)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	for (uint64_t tail; (tail = ring->control->data_tail) != head;) {
		/* Records are 8-aligned, so a header itself never wraps. */
		size_t at = tail & (ring->size - 1), before_end = ring->size - at;
		const struct perf_event_header *record = (const void *)(ring->data + at);
		if (record->size < sizeof *record || record->size > head - tail) {
			ring->skipped++;
			move_tail(ring, head);
		} else if (record->size <= before_end) {
			return record;
		} else if (record->size <= scratch_size) {
			memcpy(scratch, record, before_end);
			memcpy((char *)scratch + before_end, ring->data, record->size - before_end);
			return scratch;
		} else {
			ring->skipped++;
			move_tail(ring, tail + record->size);
		}
	}
	return NULL;
}

void perfevent_ring_consume(struct perfevent_ring *ring, const struct perf_event_header *record)
{
	move_tail(ring, ring->control->data_tail + record->size);
}
