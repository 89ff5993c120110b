/* Counts durations in buckets that are at most 1/128 of their value wide. A percentile is the mean
 * of its bucket, so it is within 0.8%, and exact where the durations there are all the same. */
#ifndef PLUGINS_ZONES_ANALYSIS_HISTOGRAM_H
#define PLUGINS_ZONES_ANALYSIS_HISTOGRAM_H

#include "lib/base/alloc.h"
#include "lib/trace/store.h"

enum {
	HISTOGRAM_BITS = 7,
	HISTOGRAM_BUCKETS = 1 << HISTOGRAM_BITS,
	HISTOGRAM_OCTAVES = 64 - HISTOGRAM_BITS,
	HISTOGRAM_SMALL = 256
};

struct histogram_bucket {
	uint64_t count, excess; /* the sum of what its values exceed its lowest by */
};

/* Starts zeroed. Only the shortest zones can come fast enough to keep a core busy, so each small
 * value has a count of its own, which is quicker to find. Octave N has buckets 2^N wide. */
struct histogram {
	uint64_t *small;
	struct histogram_bucket *octaves[HISTOGRAM_OCTAVES];
};

void histogram_add_any(struct histogram *histogram, uint64_t value);

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	if (LIKELY(value < HISTOGRAM_SMALL && histogram->small))
		histogram->small[value]++;
	else
		histogram_add_any(histogram, value);
}

uint64_t histogram_count(const struct histogram *histogram);
/* The value of that rank among all, counting from 1 at the least. */
uint64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank);
void histogram_free(struct histogram *histogram);

#endif
