/* From two samples of one metric to a ratio, an interval and a verdict. docs/comparison.md gives
 * the rules. */
#ifndef CORE_COMPARE_VERDICT_H
#define CORE_COMPARE_VERDICT_H

#include "lib/base/json.h"

#define VERDICT_ERROR_RATE 0.05
#define VERDICT_DEFAULT_THRESHOLD 0.02

enum verdict { VERDICT_INCONCLUSIVE, VERDICT_SAME, VERDICT_BETTER, VERDICT_WORSE };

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
};

/* One value for each round, NaN where there is none. */
struct sample {
	double *values;
	size_t count;
};

/* The strings are borrowed. */
struct verdict_row {
	const char *lane, *benchmark, *metric, *unit, *better;
	bool gated, paired;
	bool exact; /* as the lane claims; verdict_measure withdraws it if the values vary */
	bool trusts_unpaired;
	double threshold;
	double resolution; /* below this, a figure may read as 0 by chance */
	double share; /* of the error rate, which this look at the data may spend */
	enum doubt doubt; /* if set beforehand, it stands */

	bool varies; /* it was claimed to be exact */
	double baseline_value, candidate_value; /* medians */
	size_t baseline_runs, candidate_runs;
	double ratio, low, high, p; /* NaN where unknown; a ratio to 0 is infinite */
	double least_p; /* the smallest that so many values can give */
	enum verdict verdict;
	json_object *changes; /* owned */
};

struct verdict_rows {
	struct verdict_row *items;
	size_t count;
};

void verdict_measure(struct verdict_row *row, struct sample baseline, struct sample candidate);
/* Gives each measured row its verdict. The gated ones share `error_rate` by Holm's method, with
 * each other and with `rows_to_come` more; the result is how many share it. */
size_t verdict_decide(struct verdict_rows *rows, double error_rate, size_t rows_to_come);

bool verdict_is_change(const struct verdict_row *row);
bool verdict_needs_more_runs(const struct verdict_row *row);
/* It is gated, and no difference however large could have failed it. */
bool verdict_is_blind_gate(const struct verdict_row *row);
const char *verdict_name(enum verdict verdict);
const char *verdict_doubt_name(enum doubt doubt); /* NULL for none */
/* "wall_ns", "LANE.METRIC" or "BENCHMARK.KEY". */
char *verdict_full_metric(const struct verdict_row *row) NEVER_NULL;

void verdict_rows_free(struct verdict_rows *rows);
#define AUTO_VERDICT_ROWS CLEANUP(verdict_rows_free)

#endif
