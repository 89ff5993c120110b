#include "lib/stats/rank.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/alloc.h"
#include "lib/stats/describe.h"

enum { EXACT_LIMIT = 50 };

/* Every left[i] + right[j] of two sorted lists, or only those with i <= j. There may be billions,
 * so they are counted and never stored. */
struct sums {
	const double *left, *right;
	size_t left_count, right_count;
	bool triangle;
};

static uint64_t sums_total(const struct sums *sums)
{
	uint64_t rows = sums->left_count;
	return sums->triangle ? rows * (rows + 1) / 2 : rows * sums->right_count;
}

/* How many are at most `limit`, with the largest of these and the smallest of the others. */
static uint64_t sums_split(const struct sums *sums, double limit, double *below, double *above)
{
	uint64_t count = 0;
	size_t end = sums->right_count;
	*below = -INFINITY;
	*above = INFINITY;
	for (size_t i = 0; i < sums->left_count; i++) {
		size_t start = sums->triangle ? i : 0;
		while (end > start && sums->left[i] + sums->right[end - 1] > limit)
			end--;
		size_t next = end > start ? end : start;
		count += next - start;
		if (next > start && sums->left[i] + sums->right[next - 1] > *below)
			*below = sums->left[i] + sums->right[next - 1];
		if (next < sums->right_count && sums->left[i] + sums->right[next] < *above)
			*above = sums->left[i] + sums->right[next];
	}
	return count;
}

/* The sum of this rank, from 1. Both ends of the bisection are always sums themselves. */
static double sums_select(const struct sums *sums, uint64_t rank)
{
	double low = sums->left[0] + sums->right[0];
	double high = sums->left[sums->left_count - 1] + sums->right[sums->right_count - 1];
	while (low < high) {
		double middle = low / 2 + high / 2, below, above;
		if (sums_split(sums, middle < high ? middle : low, &below, &above) >= rank)
			high = below;
		else
			low = above;
	}
	return low;
}

/* Their median, and the sums of rank `depth` from each end. */
static struct shift sums_shift(const struct sums *sums, uint64_t depth, double p)
{
	uint64_t total = sums_total(sums);
	return (struct shift){
		.estimate =
			(sums_select(sums, (total + 1) / 2) + sums_select(sums, total / 2 + 1)) / 2,
		.low = depth ? sums_select(sums, depth) : NAN,
		.high = depth ? sums_select(sums, total + 1 - depth) : NAN,
		.p = p,
	};
}

double stats_normal_bound(double error_rate)
{
	double low = 0, high = 40;
	for (int step = 0; step < 50; step++) {
		double middle = (low + high) / 2;
		*(erfc(middle * M_SQRT1_2) > error_rate ? &low : &high) = middle;
	}
	return high;
}

static double normal_p(double distance, double variance)
{
	return variance > 0 ? erfc(fmax(fabs(distance) - 0.5, 0) / sqrt(2 * variance)) : 1;
}

static uint64_t normal_depth(double mean, double variance, double error_rate)
{
	return (uint64_t)fmax(floor(mean + 0.5 - stats_normal_bound(error_rate) * sqrt(variance)),
			      0);
}

/* `chances` is the distribution of a statistic that counts from 0 and is symmetric about `mean`. */
static double exact_p(const double *chances, double mean, double statistic)
{
	double tail = 0;
	for (size_t i = 0; (double)i <= mean - fabs(statistic - mean); i++)
		tail += chances[i];
	return fmin(2 * tail, 1);
}

static uint64_t exact_depth(const double *chances, double error_rate)
{
	uint64_t depth = 0;
	for (double tail = chances[0]; 2 * tail <= error_rate && tail < 0.5;)
		tail += chances[++depth];
	return depth;
}

/* The distribution of the sum of a random half of the weights. */
static double *subset_chances(const size_t *weights, size_t count)
{
	size_t total = 0, reached = 0;
	for (size_t i = 0; i < count; i++)
		total += weights[i];
	double *chances = xcalloc(total + 1, sizeof *chances);
	chances[0] = ldexp(1, -(int)count);
	for (size_t i = 0; i < count; i++) {
		reached += weights[i];
		for (size_t sum = reached; sum >= weights[i]; sum--)
			chances[sum] += chances[sum - weights[i]];
	}
	return chances;
}

struct ranked {
	double value;
	bool marked;
};

struct ranking {
	double marked_sum; /* of the marked values' ranks */
	double tie_term; /* t^3 - t, summed over the ties */
	size_t doubled[EXACT_LIMIT]; /* twice each rank, which is whole, while they fit */
};

static int by_value(const void *left, const void *right)
{
	double a = ((const struct ranked *)left)->value, b = ((const struct ranked *)right)->value;
	return (a > b) - (a < b);
}

static struct ranking rank_values(struct ranked *items, size_t count)
{
	struct ranking ranking = { 0 };
	qsort(items, count, sizeof *items, by_value);
	for (size_t start = 0, end = 1; start < count; start = end++) {
		while (end < count && items[end].value == items[start].value)
			end++;
		double size = (double)(end - start);
		ranking.tie_term += size * size * size - size;
		for (size_t i = start; i < end; i++) {
			ranking.marked_sum += items[i].marked ? (double)(start + end + 1) / 2 : 0;
			if (i < EXACT_LIMIT)
				ranking.doubled[i] = start + end + 1;
		}
	}
	return ranking;
}

static double signed_rank_p(const double *differences, size_t count)
{
	AUTO_FREE struct ranked *items = xcalloc(count, sizeof *items);
	size_t used = 0;
	for (size_t i = 0; i < count; i++)
		if (differences[i] != 0)
			items[used++] = (struct ranked){ fabs(differences[i]), differences[i] > 0 };
	struct ranking ranking = rank_values(items, used);
	double n = (double)used, mean = n * (n + 1) / 4;
	if (used > EXACT_LIMIT)
		return normal_p(ranking.marked_sum - mean,
				mean * (2 * n + 1) / 6 - ranking.tie_term / 48);
	AUTO_FREE double *chances = subset_chances(ranking.doubled, used);
	return exact_p(chances, 2 * mean, 2 * ranking.marked_sum);
}

/* Ties are ignored here, which only makes the closed interval more cautious. */
static uint64_t signed_rank_depth(size_t count, double error_rate)
{
	double n = (double)count, mean = n * (n + 1) / 4;
	if (count > EXACT_LIMIT)
		return normal_depth(mean, mean * (2 * n + 1) / 6, error_rate);
	size_t ranks[EXACT_LIMIT] = { 0 };
	for (size_t i = 0; i < count; i++)
		ranks[i] = i + 1;
	AUTO_FREE double *chances = subset_chances(ranks, count);
	return exact_depth(chances, error_rate);
}

struct shift stats_signed_rank(const double *differences, size_t count, double error_rate)
{
	if (count == 0)
		return (struct shift){ NAN, NAN, NAN, 1 };
	AUTO_FREE double *halves = xcalloc(count, sizeof *halves);
	for (size_t i = 0; i < count; i++)
		halves[i] = differences[i] / 2;
	stats_sort(halves, count);
	return sums_shift(&(struct sums){ halves, halves, count, count, true },
			  signed_rank_depth(count, error_rate), signed_rank_p(differences, count));
}

size_t stats_pairs_needed(double error_rate)
{
	return (size_t)ceil(1 - log2(error_rate));
}

size_t stats_unpaired_runs_needed(double error_rate)
{
	size_t runs = 1;
	for (double least_p = 1; least_p > error_rate; runs++)
		least_p *= (double)(runs + 1) / (double)(4 * runs + 2);
	return runs;
}

/* The distribution of U: the coefficients of a Gaussian binomial, which are exact at this size. */
static double *rank_sum_chances(size_t m, size_t n)
{
	size_t top = m * n;
	double *chances = xcalloc(top + 1, sizeof *chances), total = 0;
	chances[0] = 1;
	for (size_t i = 1; i <= m; i++) {
		for (size_t u = top; u >= n + i; u--)
			chances[u] -= chances[u - n - i];
		for (size_t u = i; u <= top; u++)
			chances[u] += chances[u - i];
	}
	for (size_t u = 0; u <= top; u++)
		total += chances[u];
	for (size_t u = 0; u <= top; u++)
		chances[u] /= total;
	return chances;
}

struct shift stats_rank_sum(double *before, size_t before_count, double *after, size_t after_count,
			    double error_rate)
{
	if (before_count == 0 || after_count == 0)
		return (struct shift){ NAN, NAN, NAN, 1 };
	stats_sort(before, before_count);
	stats_sort(after, after_count);
	size_t count = before_count + after_count;
	AUTO_FREE struct ranked *items = xcalloc(count, sizeof *items);
	AUTO_FREE double *negated = xcalloc(before_count, sizeof *negated);
	for (size_t i = 0; i < before_count; i++) {
		items[i].value = before[i];
		negated[i] = -before[before_count - 1 - i];
	}
	for (size_t i = 0; i < after_count; i++)
		items[before_count + i] = (struct ranked){ after[i], true };

	struct ranking ranking = rank_values(items, count);
	double m = (double)after_count, all = (double)count, mean = m * (all - m) / 2;
	double u = ranking.marked_sum - m * (m + 1) / 2;
	AUTO_FREE double *chances =
		count <= EXACT_LIMIT ? rank_sum_chances(after_count, before_count) : NULL;
	/* Ties inside a side do not change the chance that the two sides lie wholly apart. */
	bool is_exact = chances && (ranking.tie_term == 0 || fabs(u - mean) == mean);
	double tied_variance = mean / 6 * (all + 1 - ranking.tie_term / (all * (all - 1)));
	return sums_shift(&(struct sums){ after, negated, after_count, before_count, false },
			  chances ? exact_depth(chances, error_rate)
				  : normal_depth(mean, mean / 6 * (all + 1), error_rate),
			  is_exact ? exact_p(chances, mean, u) : normal_p(u - mean, tied_variance));
}

static int by_target(const void *left, const void *right)
{
	double a = **(double *const *)left, b = **(double *const *)right;
	return (a > b) - (a < b);
}

void stats_holm(double *p, size_t count)
{
	AUTO_FREE double **order = xcalloc(count + 1, sizeof *order);
	for (size_t i = 0; i < count; i++)
		order[i] = &p[i];
	qsort(order, count, sizeof *order, by_target);
	double highest = 0;
	for (size_t i = 0; i < count; i++)
		*order[i] = highest = fmax(highest, fmin(*order[i] * (double)(count - i), 1));
}
