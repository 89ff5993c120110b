#include "plugins/zones/analysis/histogram.h"

void histogram_add_any(struct histogram *histogram, uint64_t value)
{
	if (value < HISTOGRAM_SMALL) {
		if (!histogram->small)
			histogram->small = xcalloc(HISTOGRAM_SMALL, sizeof *histogram->small);
		histogram->small[value]++;
		return;
	}
	unsigned octave = 63 - HISTOGRAM_BITS - (unsigned)__builtin_clzll(value);
	if (!histogram->octaves[octave])
		histogram->octaves[octave] =
			xcalloc(HISTOGRAM_BUCKETS, sizeof **histogram->octaves);
	struct histogram_bucket *bucket =
		&histogram->octaves[octave][(value >> octave) % HISTOGRAM_BUCKETS];
	bucket->count++;
	bucket->excess += value - (value >> octave << octave);
}

uint64_t histogram_count(const struct histogram *histogram)
{
	uint64_t count = 0;
	for (size_t i = 0; histogram->small && i < HISTOGRAM_SMALL; i++)
		count += histogram->small[i];
	for (size_t octave = 0; octave < HISTOGRAM_OCTAVES; octave++)
		for (size_t i = 0; histogram->octaves[octave] && i < HISTOGRAM_BUCKETS; i++)
			count += histogram->octaves[octave][i].count;
	return count;
}

uint64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank)
{
	uint64_t seen = 0;
	for (size_t i = 0; histogram->small && i < HISTOGRAM_SMALL; i++) {
		seen += histogram->small[i];
		if (seen >= rank)
			return i;
	}
	for (size_t octave = 0; octave < HISTOGRAM_OCTAVES; octave++) {
		for (uint64_t i = 0; histogram->octaves[octave] && i < HISTOGRAM_BUCKETS; i++) {
			const struct histogram_bucket *bucket = &histogram->octaves[octave][i];
			seen += bucket->count;
			if (bucket->count && seen >= rank)
				return ((HISTOGRAM_BUCKETS + i) << octave) +
				       bucket->excess / bucket->count;
		}
	}
	return 0;
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->small);
	for (size_t octave = 0; octave < HISTOGRAM_OCTAVES; octave++)
		free(histogram->octaves[octave]);
}
