/* A comparison (profrun.comparison/v1): rows of verdicts, and the ending that sums them up.
 *
 * There may be 400,000 rows, so the document is never held whole. Rows are written and read one at
 * a time, and only the ending is kept. Every struct owns its strings and starts zeroed, and a
 * number that is not known is NaN. docs/comparison.md describes the keys. */
#ifndef CORE_RECORD_COMPARISON_H
#define CORE_RECORD_COMPARISON_H

#include "core/record/budget.h"
#include "core/record/caveat.h"

enum verdict { VERDICT_INCONCLUSIVE, VERDICT_SAME, VERDICT_BETTER, VERDICT_WORSE };

static inline const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "inconclusive", "same", "better", "worse" };
	return names[verdict];
}

/* The workload that a row or a budget is about. */
struct workload_id {
	char *name;
	struct pairs params;
	char *variant; /* NULL without one, and in a row that compares variants */
};

/* "index[size=1000]", followed by " (new)" if it has a variant. */
char *workload_id_label(const struct workload_id *id) NEVER_NULL;

/* A function whose own cost moved, by one column of a lane's profile. */
struct change {
	char *function, *caller; /* the caller may be NULL */
	char *lane, *column, *unit;
	double baseline_value, candidate_value, difference;
	double low, high; /* of the difference; NaN unless it is sampled */
};

struct changes {
	struct change *items; /* those of one column are adjacent, the largest first */
	size_t count;
};

void changes_free(struct changes *changes);

/* What is known of the part that the code's layout has in a time. */
struct row_layouts {
	bool present;
	bool settled; /* the row's figures and verdict are those across the layouts */
	size_t count; /* a side */
	double ratio, low, high; /* across the layouts */
	double built_ratio; /* of the two builds as they are */
	enum verdict built_verdict;
};

struct comparison_row {
	struct workload_id workload;
	char *baseline, *candidate; /* the names of the variants, or of the runs */
	char *lane, *benchmark; /* both NULL for a timing figure */
	char *metric, *unit;
	enum profrun_better better;
	bool gated, paired, exact;
	double baseline_value, candidate_value; /* medians */
	size_t baseline_runs, candidate_runs;
	double ratio, low, high; /* NaN also where infinite, because the baseline is 0 */
	double p, threshold;
	enum verdict verdict;
	char *reason; /* why it is inconclusive, such as "noise"; else NULL */
	struct row_layouts layouts;
	struct changes changes;
	struct caveat_list caveats;
};

struct comparison_row comparison_row_copy(const struct comparison_row *row);
void comparison_row_free(struct comparison_row *row);
#define AUTO_COMPARISON_ROW CLEANUP(comparison_row_free)

struct comparison_budget {
	struct workload_id workload;
	struct budget_result result;
};

void comparison_budget_free(struct comparison_budget *budget);

/* A caveat that is told once for all the workloads that have it. */
struct comparison_caveat {
	char *kind;
	char *message; /* begins with the workloads' labels */
	struct strlist workloads; /* the first few; none if it is about the whole comparison */
	size_t workload_count;
};

void comparison_caveat_free(struct comparison_caveat *caveat);

struct comparison_totals {
	size_t verdicts[VERDICT_WORSE + 1]; /* of the gated rows */
	/* Gated rows, budgets and vanished workloads that no regression could have failed. */
	size_t not_evaluated;
	size_t broken_budgets;
};

/* All that follows the rows. */
struct comparison_ending {
	struct comparison_budget *budgets;
	size_t budget_count;
	bool of_two_runs; /* so it has these two lists of labels */
	struct strlist only_in_baseline, only_in_candidate;
	struct comparison_caveat *caveats;
	size_t caveat_count;
	bool has_totals; /* a view of some of the rows has none */
	struct comparison_totals totals;
	/* One line on why the gate could not be evaluated, and what to do. NULL if it could be. */
	char *not_evaluated_message;
};

void comparison_ending_free(struct comparison_ending *ending);
#define AUTO_COMPARISON_ENDING CLEANUP(comparison_ending_free)

#endif
