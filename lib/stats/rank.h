/* Rank tests, each with its Hodges-Lehmann estimate and the interval that inverts it. */
#ifndef LIB_STATS_RANK_H
#define LIB_STATS_RANK_H

#include <stddef.h>

struct shift {
	double estimate; /* NaN without values */
	double low, high; /* NaN if there are too few values for the error rate */
	double p; /* two-sided, against no shift */
};

/* Wilcoxon's signed-rank test. Exact up to 50 values, ties included, and by the normal
 * approximation beyond. Zeros count in the estimate and the interval, but not in p. */
struct shift stats_signed_rank(const double *differences, size_t count, double error_rate);
/* The fewest pairs with which that test can reach this error rate. */
size_t stats_pairs_needed(double error_rate);

/* Mann and Whitney's test of `after` minus `before`. Exact up to 50 values in all, without ties or
 * with the sides wholly apart. Sorts both. */
struct shift stats_rank_sum(double *before, size_t before_count, double *after, size_t after_count,
			    double error_rate);
/* The fewest values on each side with which that test can reach this error rate. */
size_t stats_unpaired_runs_needed(double error_rate);

/* Replaces each p by Holm's adjusted one. */
void stats_holm(double *p, size_t count);
/* The z that a standard normal value exceeds, either way, with this probability. */
double stats_normal_bound(double error_rate);

#endif
