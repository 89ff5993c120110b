/* Counts durations in buckets that are at most 1/128 of their value wide. A percentile is the mean
 * of its bucket, so it is within 0.8%, and exact where the durations there are all the same. */
#ifndef PLUGINS_ZONES_ANALYSIS_HISTOGRAM_H
#define PLUGINS_ZONES_ANALYSIS_HISTOGRAM_H

#include "lib/base/alloc.h"
#include "lib/trace/store.h"

enum {
	HISTOGRAM_BITS = 7,
	HISTOGRAM_BUCKETS = 1 << HISTOGRAM_BITS,
	HISTOGRAM_OCTAVES = 64 - HISTOGRAM_BITS + 1
};

struct histogram_bucket {
	uint64_t count, excess; /* the sum of what its values exceed its lowest by */
};

/* Starts zeroed. Octave 0 has the values below HISTOGRAM_BUCKETS, and each other a power of two. */
struct histogram {
	struct histogram_bucket *octaves[HISTOGRAM_OCTAVES];
};

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	unsigned shift = 63 - HISTOGRAM_BITS - (unsigned)__builtin_clzll(value | HISTOGRAM_BUCKETS);
	struct histogram_bucket **octave =
		&histogram->octaves[shift + (value >= HISTOGRAM_BUCKETS)];
	if (UNLIKELY(!*octave))
		*octave = xcalloc(HISTOGRAM_BUCKETS, sizeof **octave);
	struct histogram_bucket *bucket = &(*octave)[(value >> shift) % HISTOGRAM_BUCKETS];
	bucket->count++;
	bucket->excess += value - (value >> shift << shift);
}

uint64_t histogram_count(const struct histogram *histogram);
/* The value of that rank among all, counting from 1 at the least. */
uint64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank);
void histogram_free(struct histogram *histogram);

#endif
