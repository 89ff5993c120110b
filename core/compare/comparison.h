/* Says whether a change made things worse.
 *
 * Two records make a pairing (pairing.h), which gives a row for each metric. The gate's rules say
 * which rows can fail the comparison (gate.h), and a test gives each its verdict (verdict.h). Then
 * the functions that moved (changes.h) and the limits on the evidence (caveats.h) are added.
 * one_run.h does this for a run's variants, and two_runs.h for runs that were made apart.
 *
 * A comparison follows from the stored records alone, and the runner decides when to stop by the
 * same code (stopping.h), so merging or resuming never changes a verdict. Nothing leaves the gate
 * silently: whatever is gated ends as a verdict, as inconclusive because of noise or resolution, or
 * in `not_evaluated` with its cause and remedy. Nothing here prints, or chooses an exit status.
 * docs/comparison.md has the rules, and docs/methods.md the statistics. */
#ifndef CORE_COMPARE_COMPARISON_H
#define CORE_COMPARE_COMPARISON_H

#include "core/compare/pairing.h"
#include "core/record/comparison_json.h"

/* All that an exit status depends on. Starts zeroed. */
struct run_outcome {
	struct comparison_totals totals;
	char *not_evaluated_message;
	size_t failed_records, unusable_captures;
};

void run_outcome_free(struct run_outcome *outcome);
#define AUTO_RUN_OUTCOME CLEANUP(run_outcome_free)

/* Built a workload at a time. Rows are passed on as they are made, and only the ending is held.
 * Starts zeroed, but for the stream and the callback, each of which may be NULL. */
struct comparison {
	struct comparison_writer writer;
	comparison_row_function *on_row;
	void *context;

	struct comparison_ending ending;
	bool has_unpaired_ratio; /* of a figure that the host's speed moves */
	struct caveat_place *caveat_places;
};

/* Judges one workload: the baseline against each candidate. Together they may spend `error_rate`.
 */
void comparison_add(struct comparison *comparison, struct pairing *pairings, size_t count,
		    double error_rate);
void comparison_add_budgets(struct comparison *comparison, const struct record *record);
/* The same kind and message are told once, with the first few workloads. `workload` may be NULL. */
void comparison_add_caveat(struct comparison *comparison, const char *workload, const char *kind,
			   const char *message);
/* Counts a part of the gate that no regression could have failed. The message says why, and what
 * to do. */
void comparison_add_unevaluated(struct comparison *comparison, const char *workload,
				const char *kind, const char *message);
/* Completes the document, and fills in its part of the outcome. */
void comparison_finish(struct comparison *comparison, struct run_outcome *outcome);
void comparison_free(struct comparison *comparison);
#define AUTO_COMPARISON CLEANUP(comparison_free)

#endif
