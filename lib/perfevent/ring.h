/* Reads the records that the kernel writes for an event. Safe in injected code and in signal
 * handlers, as event.h is. One reader at a time.
 *
 *     while ((record = perfevent_ring_peek(&ring, scratch, sizeof scratch))) {
 *             ...
 *             perfevent_ring_consume(&ring, record);
 *     }
 */
#ifndef LIB_PERFEVENT_RING_H
#define LIB_PERFEVENT_RING_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

enum { PERFEVENT_RECORD_LIMIT = 1 << 16 };

struct perfevent_ring {
	struct perf_event_mmap_page *control; /* NULL while unmapped */
	unsigned char *data;
	size_t size; /* a power of two */
	uint64_t skipped; /* records that wrapped and did not fit the scratch space */
};

/* Maps `wanted` bytes, rounded up to a power of two of pages. Where the limit on locked memory
 * refuses that, halves it, but not to below `least`. 0, or minus an errno. */
int perfevent_ring_map(struct perfevent_ring *ring, int fd, size_t wanted, size_t least);
/* Accepts a zeroed ring. A forked child has no mapping: it must zero its copy instead. */
void perfevent_ring_unmap(struct perfevent_ring *ring);

/* The oldest record, or NULL. One that wraps is joined in `scratch`, which must be 8-aligned. */
const struct perf_event_header *perfevent_ring_peek(struct perfevent_ring *ring, void *scratch,
						    size_t scratch_size);
/* Gives the record's space back to the kernel. */
void perfevent_ring_consume(struct perfevent_ring *ring, const struct perf_event_header *record);

#endif
