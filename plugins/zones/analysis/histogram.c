#include "plugins/zones/analysis/histogram.h"

uint64_t histogram_count(const struct histogram *histogram)
{
	uint64_t count = 0;
	for (size_t octave = 0; octave < HISTOGRAM_OCTAVES; octave++)
		for (size_t i = 0; histogram->octaves[octave] && i < HISTOGRAM_BUCKETS; i++)
			count += histogram->octaves[octave][i].count;
	return count;
}

uint64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank)
{
	uint64_t seen = 0;
	for (size_t octave = 0; octave < HISTOGRAM_OCTAVES; octave++) {
		for (uint64_t i = 0; histogram->octaves[octave] && i < HISTOGRAM_BUCKETS; i++) {
			const struct histogram_bucket *bucket = &histogram->octaves[octave][i];
			seen += bucket->count;
			if (bucket->count && seen >= rank)
				return (octave ? (HISTOGRAM_BUCKETS + i) << (octave - 1) : i) +
				       bucket->excess / bucket->count;
		}
	}
	return 0;
}

void histogram_free(struct histogram *histogram)
{
	for (size_t octave = 0; octave < HISTOGRAM_OCTAVES; octave++)
		free(histogram->octaves[octave]);
}
