/* 95% intervals for the estimates from a sampled trace.
 *
 * A sum of sampled bytes varies at most as much as sample_bytes times a Poisson count does. */
#include <math.h>

#include "lib/base/units.h"
#include "lib/heap/evidence.h"
#include "plugins/memory/report/results.h"

#define DEVIATIONS 1.96
#define ONE_TAIL 0.025
enum { SMALLEST_USUAL_BLOCK = 8, ENOUGH_SAMPLES = 100 };

/* The mean m that lies z deviations from the estimate x, if the variance is scale * m. */
static double score_bound(double x, double scale, double z)
{
	double reach = z * z * scale / 2;
	return x + reach + copysign(sqrt(reach * (2 * x + reach)), z);
}

/* A peak is the highest of many noisy counts. This is the lowest mean from which one of that many
 * tries would still reach the count, by Chernoff's bound. */
static double lowest_mean(double count, double tries)
{
	double low = 0, high = count;
	for (int step = 0; count > 0 && step < 50; step++) {
		double mean = (low + high) / 2;
		*(count * log(count / mean) - count + mean > log(tries / ONE_TAIL) ? &low : &high) =
			mean;
	}
	return low;
}

void results_write_interval(profrun_job *job, const struct findings *findings, size_t column,
			    double value)
{
	double sample = (double)findings->sample_bytes;
	double scale = column == HEAP_ALLOCATIONS && value > 0
			       ? findings->allocations_variance / value
			       : sample;
	double low = score_bound(value, scale, -DEVIATIONS),
	       high = score_bound(value, scale, DEVIATIONS);
	/* The variance that was seen says nothing of small blocks of which none was sampled. */
	if (column == HEAP_ALLOCATIONS)
		high += sample / SMALLEST_USUAL_BLOCK;
	/* The live blocks have been replaced about this many times. */
	double turnovers =
		(double)findings->totals[CLASS_MALLOC].allocated_bytes / fmax(value, sample);
	if (column == HEAP_PEAK)
		low = sample * lowest_mean(value / sample, fmax(turnovers, 1));
	job->interval(job, heap_columns[column].name, fmin(low, value), high);
	if (column == HEAP_PEAK && value < ENOUGH_SAMPLES * sample && turnovers > 2)
		job->caveat(job, "few_samples",
			    "peak_bytes is the highest of many rough estimates, and so is probably "
			    "too high; go by its interval, or set sample to %s",
			    units_format(fmax(low / ENOUGH_SAMPLES, 1024), "bytes").text);
}
