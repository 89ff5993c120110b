/* From two samples of one metric to a ratio, an interval and a verdict. docs/methods.md gives the
 * statistics. */
#ifndef CORE_COMPARE_VERDICT_H
#define CORE_COMPARE_VERDICT_H

#include "core/record/comparison.h"

#define VERDICT_ERROR_RATE 0.05
#define VERDICT_DEFAULT_THRESHOLD 0.02

/* Why a verdict is inconclusive. */
enum doubt {
	DOUBT_NONE,
	DOUBT_NOISE,
	DOUBT_TOO_FEW_RUNS,
	DOUBT_UNPAIRED,
	DOUBT_NO_DIRECTION,
	DOUBT_NEGATIVE,
	DOUBT_NOT_MEASURED,
	DOUBT_FAILED,
	DOUBT_STOPPED,
	DOUBT_TOO_SMALL,
	DOUBT_WITHIN_STEP,
	DOUBT_PARTIAL,
	DOUBT_UPPER_BOUND,
	DOUBT_SELF_TIMED,
};

/* One value for each round, NaN where there is none. */
struct sample {
	double *values;
	size_t count;
};

/* A metric while it is judged. The strings are borrowed. */
struct verdict_row {
	const char *lane, *benchmark, *metric, *unit;
	enum profrun_better better;
	bool gated, paired;
	bool exact; /* as far as is known; verdict_measure withdraws it if the values vary */
	bool follows_host; /* it moves with the host's speed, as a time does */
	bool trusts_unpaired;
	double threshold;
	double resolution; /* below this, a figure may read as 0 by chance */
	double step; /* a difference of this much may be rounding alone */
	double share; /* of the error rate, which this look at the data may spend */
	size_t lane_count; /* how many lanes divide the error rate; 0 unless it is a lane's */
	enum doubt doubt; /* if set beforehand, it stands */

	bool varies; /* it was claimed to be exact */
	double baseline_value, candidate_value; /* medians */
	size_t baseline_runs, candidate_runs;
	double ratio, low, high, p; /* NaN where unknown; a ratio to 0 is infinite */
	double least_p; /* the smallest that so many values can give */
	double error_rate; /* of a gated row that is tested: its part, before `share` */
	enum verdict verdict;
	struct row_layouts layouts;
	struct changes changes;
};

struct verdict_rows {
	struct verdict_row *items;
	size_t count;
};

/* Whether its values are as alike as those of an exact count. */
bool sample_repeats(struct sample sample);
void verdict_measure(struct verdict_row *row, struct sample baseline, struct sample candidate);
/* Gives each measured row its verdict. The gated rows of the timed executions share `error_rate`
 * by Holm's method. So do each lane's, among themselves: a lane runs after the timed rounds have
 * stopped for a verdict, which it must not take back. */
void verdict_decide(struct verdict_rows *rows, double error_rate);

bool verdict_is_change(const struct verdict_row *row);
bool verdict_needs_more_runs(const struct verdict_row *row);
/* It is gated, and no difference however large could have failed it. */
bool verdict_is_unevaluated(const struct verdict_row *row);
const char *verdict_doubt_name(enum doubt doubt); /* NULL for none */
/* "wall_ns", "LANE.METRIC" or "BENCHMARK.KEY". */
char *verdict_full_metric(const struct verdict_row *row) NEVER_NULL;

void verdict_rows_free(struct verdict_rows *rows);
#define AUTO_VERDICT_ROWS CLEANUP(verdict_rows_free)

#endif
