/* Describes a sample. What too few values cannot give is NaN. */
#ifndef LIB_STATS_DESCRIBE_H
#define LIB_STATS_DESCRIBE_H

#include <stddef.h>

struct description {
	size_t count;
	double median, mean, min, max;
	double stddev; /* of a sample, over n - 1 */
	double low, high; /* the median's 95% interval, from order statistics; needs 6 values */
};

void stats_sort(double *values, size_t count);
double stats_median(double *values, size_t count); /* sorts them */
struct description stats_describe(double *values, size_t count); /* sorts them */

#endif
