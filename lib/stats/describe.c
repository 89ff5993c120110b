#include "lib/stats/describe.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

void stats_sort(double *values, size_t count)
{
	if (count)
		qsort(values, count, sizeof *values, ascending);
}

double stats_median(double *values, size_t count)
{
	if (count == 0)
		return NAN;
	stats_sort(values, count);
	return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
}

/* The largest k with P(Binomial(n, 1/2) < k) <= 2.5%: the k-th values from each end then hold the
 * true median at least 95% of the time, whatever the distribution. */
static size_t interval_rank(size_t count)
{
	double n = (double)count, log_term = -n * M_LN2, tail = exp(log_term);
	size_t rank = 0;
	while (tail <= 0.025) {
		rank++;
		log_term += log((n - (double)rank + 1) / (double)rank);
		tail += exp(log_term);
	}
	return rank;
}

struct description stats_describe(double *values, size_t count)
{
	struct description result = { count, NAN, NAN, NAN, NAN, NAN, NAN, NAN };
	if (count == 0)
		return result;
	result.median = stats_median(values, count);
	result.min = values[0];
	result.max = values[count - 1];

	double sum = 0, squares = 0;
	for (size_t i = 0; i < count; i++)
		sum += values[i] - result.median;
	result.mean = result.median + sum / (double)count;
	for (size_t i = 0; i < count; i++)
		squares += (values[i] - result.mean) * (values[i] - result.mean);
	if (count > 1)
		result.stddev = sqrt(squares / (double)(count - 1));

	size_t rank = interval_rank(count);
	if (rank) {
		result.low = values[rank - 1];
		result.high = values[count - rank];
	}
	return result;
}
