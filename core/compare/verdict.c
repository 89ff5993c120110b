#include "core/compare/verdict.h"

#include <math.h>

#include "lib/base/text.h"
#include "lib/stats/describe.h"
#include "lib/stats/rank.h"

/* Stands in for the logarithm of 0: it ranks below every real one, and 0 over 0 comes out as 1. */
#define LOG_OF_ZERO (-1e6)
/* An exact count may wobble by this much, or by a tenth of the threshold if that is less. */
#define EXACT_TOLERANCE 0.001

static double logarithm(double value)
{
	return value > 0 ? log(value) : LOG_OF_ZERO;
}

static double quotient(double candidate, double baseline)
{
	return candidate == baseline ? 1 : candidate / baseline;
}

/* A sorted copy of the values that are there. */
static double *present_values(struct sample sample, size_t *count)
{
	double *values = xcalloc(sample.count + 1, sizeof *values);
	*count = 0;
	for (size_t i = 0; i < sample.count; i++)
		if (!isnan(sample.values[i]))
			values[(*count)++] = sample.values[i];
	stats_sort(values, *count);
	return values;
}

static bool repeats(const double *sorted, size_t count, double threshold)
{
	return sorted[count - 1] - sorted[0] <= sorted[0] * fmin(EXACT_TOLERANCE, threshold / 10);
}

bool sample_repeats(struct sample sample)
{
	size_t count;
	AUTO_FREE double *sorted = present_values(sample, &count);
	return !count || repeats(sorted, count, INFINITY);
}

static struct shift paired_shift(struct verdict_row *row, struct sample baseline,
				 struct sample candidate)
{
	AUTO_FREE double *differences = xcalloc(baseline.count + 1, sizeof *differences);
	size_t pairs = 0;
	for (size_t i = 0; i < baseline.count && i < candidate.count; i++) {
		double before = baseline.values[i], after = candidate.values[i];
		if (!isnan(before) && !isnan(after))
			differences[pairs++] = logarithm(after) - logarithm(before);
	}
	row->baseline_runs = row->candidate_runs = pairs;
	row->least_p = pow(2, 1 - (double)pairs);
	return stats_signed_rank(differences, pairs, VERDICT_ERROR_RATE * row->share);
}

static struct shift unpaired_shift(struct verdict_row *row, double *before, double *after)
{
	row->least_p = 2;
	for (size_t i = 0; i < row->baseline_runs; i++)
		before[i] = logarithm(before[i]);
	for (size_t i = 0; i < row->candidate_runs; i++) {
		after[i] = logarithm(after[i]);
		row->least_p *= (double)(i + 1) / (double)(row->baseline_runs + i + 1);
	}
	return stats_rank_sum(before, row->baseline_runs, after, row->candidate_runs,
			      VERDICT_ERROR_RATE * row->share);
}

void verdict_measure(struct verdict_row *row, struct sample baseline, struct sample candidate)
{
	AUTO_FREE double *before = present_values(baseline, &row->baseline_runs);
	AUTO_FREE double *after = present_values(candidate, &row->candidate_runs);
	row->baseline_value = stats_median(before, row->baseline_runs);
	row->candidate_value = stats_median(after, row->candidate_runs);
	row->ratio = row->low = row->high = row->p = NAN;
	if (!row->doubt && (!row->baseline_runs || !row->candidate_runs))
		row->doubt = DOUBT_NOT_MEASURED;
	if (!row->doubt && (before[0] < 0 || after[0] < 0))
		row->doubt = DOUBT_NEGATIVE;
	if (!row->doubt && (before[0] == 0 || after[0] == 0) &&
	    fmax(row->baseline_value, row->candidate_value) < row->resolution)
		row->doubt = DOUBT_TOO_SMALL;
	if (row->doubt)
		return;

	row->varies = row->exact && !(repeats(before, row->baseline_runs, row->threshold) &&
				      repeats(after, row->candidate_runs, row->threshold));
	row->exact &= !row->varies;
	if (row->exact) {
		row->ratio = quotient(row->candidate_value, row->baseline_value);
		row->low = quotient(after[0], before[row->baseline_runs - 1]);
		row->high = quotient(after[row->candidate_runs - 1], before[0]);
		return;
	}
	struct shift shift = row->paired ? paired_shift(row, baseline, candidate)
					 : unpaired_shift(row, before, after);
	row->ratio = exp(shift.estimate);
	row->low = exp(shift.low);
	row->high = exp(shift.high);
	row->p = shift.p;
	if (!row->paired && row->follows_host && !row->trusts_unpaired) {
		row->doubt = DOUBT_UNPAIRED;
		row->gated = false;
	}
}

/* The margin keeps 102 over 100 from passing 2% by a rounding error. */
static bool is_past_threshold(const struct verdict_row *row, double ratio)
{
	return fabs(ratio - 1) > row->threshold * (1 + 1e-12);
}

static bool is_within_step(const struct verdict_row *row, double ratio)
{
	return fabs(ratio - 1) * row->baseline_value < row->step;
}

static void decide_row(struct verdict_row *row, bool significant, bool within_reach)
{
	bool bounded = !isnan(row->low);
	bool changed = significant && bounded && is_past_threshold(row, row->ratio);
	bool unresolved = changed ? is_within_step(row, row->ratio)
				  : is_within_step(row, 1 + row->threshold) &&
					    is_within_step(row, row->low) &&
					    is_within_step(row, row->high);
	if (unresolved && (changed || within_reach))
		row->doubt = DOUBT_WITHIN_STEP;
	else if (changed && row->better == PROFRUN_NEUTRAL)
		row->doubt = DOUBT_NO_DIRECTION;
	else if (changed)
		row->verdict = (row->ratio > 1) == (row->better == PROFRUN_HIGHER) ? VERDICT_BETTER
										   : VERDICT_WORSE;
	else if (row->exact || (bounded && !unresolved && !is_past_threshold(row, row->low) &&
				!is_past_threshold(row, row->high)))
		row->verdict = VERDICT_SAME;
	else
		row->doubt = bounded && within_reach ? DOUBT_NOISE : DOUBT_TOO_FEW_RUNS;
}

/* Decides the untested rows of the lane of `first`, or of no lane, and takes them off `untested`.
 */
static void decide_family(struct verdict_rows *rows, size_t first, bool *untested,
			  double error_rate)
{
	const struct verdict_row *model = &rows->items[first];
	AUTO_FREE size_t *members = xcalloc(rows->count, sizeof *members);
	AUTO_FREE double *adjusted = xcalloc(rows->count, sizeof *adjusted);
	size_t count = 0;
	for (size_t i = first; i < rows->count; i++) {
		if (!untested[i] || !str_equal(rows->items[i].lane, model->lane))
			continue;
		untested[i] = false;
		members[count] = i;
		adjusted[count++] = rows->items[i].p / rows->items[i].share;
	}
	stats_holm(adjusted, count);
	error_rate /= fmax((double)model->lane_count, 1);
	for (size_t i = 0; i < count; i++) {
		struct verdict_row *row = &rows->items[members[i]];
		row->error_rate = error_rate / (double)count;
		decide_row(row, adjusted[i] <= error_rate,
			   row->least_p <= row->error_rate * row->share);
	}
}

void verdict_decide(struct verdict_rows *rows, double error_rate)
{
	AUTO_FREE bool *untested = xcalloc(rows->count + 1, sizeof *untested);
	for (size_t i = 0; i < rows->count; i++) {
		struct verdict_row *row = &rows->items[i];
		untested[i] = row->gated && !row->exact && !row->doubt;
		if (!untested[i] && !row->doubt)
			decide_row(row, row->exact || row->p <= VERDICT_ERROR_RATE * row->share,
				   true);
	}
	for (size_t i = 0; i < rows->count; i++)
		if (untested[i])
			decide_family(rows, i, untested, error_rate);
}

bool verdict_is_change(const struct verdict_row *row)
{
	return row->verdict == VERDICT_BETTER || row->verdict == VERDICT_WORSE;
}

bool verdict_needs_more_runs(const struct verdict_row *row)
{
	return row->doubt == DOUBT_NOISE || row->doubt == DOUBT_TOO_FEW_RUNS;
}

bool verdict_is_unevaluated(const struct verdict_row *row)
{
	return row->gated && row->doubt && row->doubt != DOUBT_NOISE &&
	       row->doubt != DOUBT_WITHIN_STEP;
}

const char *verdict_doubt_name(enum doubt doubt)
{
	static const char *const names[] = {
		[DOUBT_NOISE] = "noise",	   [DOUBT_TOO_FEW_RUNS] = "too_few_runs",
		[DOUBT_UNPAIRED] = "unpaired",	   [DOUBT_NO_DIRECTION] = "no_direction",
		[DOUBT_NEGATIVE] = "negative",	   [DOUBT_NOT_MEASURED] = "not_measured",
		[DOUBT_FAILED] = "failed",	   [DOUBT_STOPPED] = "stopped",
		[DOUBT_TOO_SMALL] = "too_small",   [DOUBT_WITHIN_STEP] = "within_step",
		[DOUBT_PARTIAL] = "partial",	   [DOUBT_UPPER_BOUND] = "upper_bound",
		[DOUBT_SELF_TIMED] = "self_timed",
	};
	return names[doubt];
}

char *verdict_full_metric(const struct verdict_row *row)
{
	const char *owner = row->lane ? row->lane : row->benchmark;
	return xasprintf("%s%s%s", owner ? owner : "", owner ? "." : "", row->metric);
}

void verdict_rows_free(struct verdict_rows *rows)
{
	for (size_t i = 0; i < rows->count; i++)
		changes_free(&rows->items[i].changes);
	free(rows->items);
	*rows = (struct verdict_rows){ 0 };
}
