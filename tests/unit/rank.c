/* The reference values are SciPy 1.10's: wilcoxon, permutation_test where there are ties, and
 * mannwhitneyu, with intervals from every pairwise sum and SciPy's null distributions. */
#include <math.h>
#include <stdbool.h>

#include "lib/base/alloc.h"
#include "lib/stats/rank.h"
#include "tests/unit/unit.h"

#define SIGNED_RANK(values, rate) stats_signed_rank(values, COUNT_OF(values), rate)
#define RANK_SUM(a, b) stats_rank_sum(a, COUNT_OF(a), b, COUNT_OF(b), 0.05)

static bool near(double found, double wanted)
{
	return isnan(wanted) ? isnan(found) : fabs(found - wanted) < 1e-12;
}

static bool shift_is(struct shift shift, double estimate, double low, double high, double p)
{
	bool right = near(shift.estimate, estimate) && near(shift.low, low) &&
		     near(shift.high, high) && near(shift.p, p);
	if (!right)
		printf("# found %.17g in %.17g to %.17g, p %.17g\n", shift.estimate, shift.low,
		       shift.high, shift.p);
	return right;
}

TEST(signed_rank_is_exact_for_small_samples)
{
	const double values[] = { .31, -.12, .58, .77, .05, .43, -.26, .94, .66, .19, 1.21, .37 };
	CU_ASSERT(shift_is(SIGNED_RANK(values, 0.05), 0.4175, 0.125, 0.715, 0.0068359375));
	CU_ASSERT(shift_is(SIGNED_RANK(values, 0.0025), 0.4175, -0.105, 0.94, 0.0068359375));
}

TEST(signed_rank_with_ties_and_zeros)
{
	const double values[] = { 1, 2, 2, -1, 3, 0, 2, -2, 4, 1, 0, 3 }, zeros[8] = { 0 };
	CU_ASSERT(shift_is(SIGNED_RANK(values, 0.05), 1.5, 0, 2.5, 0.046875));
	CU_ASSERT(shift_is(SIGNED_RANK(zeros, 0.05), 0, 0, 0, 1));
}

TEST(signed_rank_of_tiny_samples)
{
	const double values[] = { 3, 1, 2, 5, 4, 6 };
	CU_ASSERT(shift_is(stats_signed_rank(values, 6, 0.05), 3.5, 1, 6, 0.03125));
	CU_ASSERT(shift_is(stats_signed_rank(values, 5, 0.05), 3, NAN, NAN, 0.0625));
	CU_ASSERT(shift_is(stats_signed_rank(values, 1, 0.05), 3, NAN, NAN, 1));
	CU_ASSERT(shift_is(stats_signed_rank(values, 0, 0.05), NAN, NAN, NAN, 1));
	CU_ASSERT_EQUAL(stats_pairs_needed(0.05), 6);
	CU_ASSERT_EQUAL(stats_pairs_needed(0.0625), 5);
	CU_ASSERT_EQUAL(stats_pairs_needed(0.0025), 10);
}

TEST(signed_rank_of_a_large_sample_with_ties)
{
	double values[200];
	for (int i = 0; i < 200; i++)
		values[i] = (i * 37 % 101 - 42) / 4.0;
	CU_ASSERT(shift_is(SIGNED_RANK(values, 0.05), 2, 1, 3.125, 0.0003186028553364892));
}

/* Their five billion pairwise averages are symmetric about the middle. */
TEST(signed_rank_of_a_hundred_thousand)
{
	enum { COUNT = 100001 };
	AUTO_FREE double *values = xcalloc(COUNT, sizeof *values);
	for (int i = 0; i < COUNT; i++)
		values[i] = i;
	struct shift shift = stats_signed_rank(values, COUNT, 0.05);
	CU_ASSERT(shift.estimate == 50000 && shift.low + shift.high == 100000);
	CU_ASSERT(shift.low > 49800 && shift.low < 49850);
}

TEST(rank_sum)
{
	double a[] = { 1.1, 2.3, .7, 3.9, 1.8, 2.9, .2 };
	double b[] = { 3.1, 4.4, 2.5, 5.2, 3.6, 6.3, 1.9, 4.05 };
	CU_ASSERT(shift_is(RANK_SUM(a, b), 2.05, 0.2, 3.7, 0.013986013986013986));
	CU_ASSERT(shift_is(stats_rank_sum(a, 1, b, 1, 0.05), 1.7, NAN, NAN, 1));

	double tied_a[] = { 1, 2, 2, 3, 3, 4 }, tied_b[] = { 3, 3, 4, 5, 5, 6, 2 };
	CU_ASSERT(shift_is(RANK_SUM(tied_a, tied_b), 1.5, 0, 3, 0.07955880723023916));

	double many_a[40], many_b[45], zeros[5] = { 0 };
	for (int i = 0; i < 45; i++) {
		many_a[i % 40] = i % 40 * 37 % 101;
		many_b[i] = i * 53 % 97 + 12;
	}
	CU_ASSERT(shift_is(RANK_SUM(many_a, many_b), 7, -6, 21, 0.25417255643291337));
	CU_ASSERT(shift_is(RANK_SUM(zeros, zeros), 0, 0, 0, 1));
}

TEST(holm_and_the_normal_bound)
{
	double p[] = { 0.04, 0.01, 0.03, 0.005, 0.9 };
	const double adjusted[] = { 0.09, 0.04, 0.09, 0.025, 0.9 };
	stats_holm(p, COUNT_OF(p));
	for (size_t i = 0; i < COUNT_OF(p); i++)
		CU_ASSERT(near(p[i], adjusted[i]));
	CU_ASSERT(near(stats_normal_bound(0.05), 1.9599639845400545));
	CU_ASSERT(near(stats_normal_bound(0.0001), 3.890591886413094));
}

/* Counts that repeat are all ties, and must still reach the p that their number allows. */
TEST(sides_that_lie_apart_are_exact_despite_ties)
{
	double before[] = { 1, 1, 1, 1, 1 }, after[] = { 2, 2, 2, 2, 2 };
	CU_ASSERT_DOUBLE_EQUAL(stats_rank_sum(before, 5, after, 5, 0.05).p, 2.0 / 252, 1e-12);
	CU_ASSERT_EQUAL(stats_unpaired_runs_needed(0.05), 4);
	CU_ASSERT_EQUAL(stats_unpaired_runs_needed(0.008), 5);
	CU_ASSERT_EQUAL(stats_unpaired_runs_needed(0.0079), 6);
}
