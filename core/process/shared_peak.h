/* The peak of what several processes hold together, from sums of their proportional set sizes.
 *
 * While the kernel moves a page, as it does to compact memory or to balance NUMA nodes, the page
 * counts whole in every process that shares it. The largest sum would then be the most inflated
 * one. So a sum counts at once only without the pages that it may have counted again, and it counts
 * in full when the sums around it bear it out. If no page moved, the two are the same. */
#ifndef CORE_PROCESS_SHARED_PEAK_H
#define CORE_PROCESS_SHARED_PEAK_H

#include <stddef.h>
#include <stdint.h>

/* In pages, over the whole host. */
struct migration {
	int64_t done; /* since it started */
	int64_t under_way;
};

struct migration migration_read(void);
/* The pages that were being moved at some time between two readings. */
int64_t migration_between(struct migration before, struct migration after);

enum { SHARED_PEAK_SUMS = 16 };

/* Starts zeroed. */
struct shared_peak {
	int64_t bytes;
	int64_t latest[SHARED_PEAK_SUMS];
	size_t count;
};

void shared_peak_add(struct shared_peak *peak, int64_t sum_bytes, size_t processes,
		     int64_t moving_pages);

#endif
