/* Builds a profrun.comparison/v1 document a workload at a time. Rows are passed on as they are
 * made; only what follows them in the document is held. */
#ifndef CORE_COMPARE_COMPARISON_H
#define CORE_COMPARE_COMPARISON_H

#include "core/compare/pairing.h"

/* The verdicts are those of the gated rows. */
struct comparison_totals {
	size_t verdicts[VERDICT_WORSE + 1];
	size_t not_evaluated; /* of the inconclusive: nothing could have failed them */
	size_t broken_budgets;
};

/* All that an exit status depends on. */
struct run_outcome {
	struct comparison_totals totals;
	size_t failed_records, unusable_captures;
};

/* Starts zeroed, but for the first three, each of which may be NULL. */
struct comparison {
	FILE *out;
	void (*on_row)(json_object *row, void *context);
	void *context;

	struct comparison_totals totals;
	size_t row_count;
	bool has_noisy_ratio; /* of a figure that can be better or worse, and is not exact */
	json_object *ending; /* the members that follow `rows` */
	json_object *caveats; /* by kind and message */
};

/* Judges one workload: the baseline against each candidate. Together they may spend `error_rate`.
 */
void comparison_add(struct comparison *comparison, struct pairing *pairings, size_t count,
		    double error_rate);
void comparison_add_budgets(struct comparison *comparison, const json_object *record);
/* The same kind and message are told once, with the first few workloads. `workload` may be NULL. */
void comparison_add_caveat(struct comparison *comparison, const char *workload, const char *kind,
			   const char *message);
/* For further members of the document. Borrowed. */
json_object *comparison_ending(struct comparison *comparison);
/* Completes the document and its ending. */
void comparison_finish(struct comparison *comparison);
void comparison_free(struct comparison *comparison);
#define AUTO_COMPARISON CLEANUP(comparison_free)

#endif
