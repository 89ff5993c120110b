/* Compares two runs that were made apart. Only the baseline's names are held in memory. */
#ifndef CORE_COMPARE_TWO_RUNS_H
#define CORE_COMPARE_TWO_RUNS_H

#include "core/compare/comparison.h"
#include "core/compare/source.h"

struct two_runs {
	struct compare_source baseline, candidate;
	bool trusts_unpaired; /* times may have verdicts, and fail the gate */
	const struct strlist *gate; /* replaces the candidate's, unless it is NULL */
	/* If set, only the workloads that it accepts are compared. */
	bool (*wanted)(const struct record *record, const void *context);
	const void *context;

	struct run_outcome outcome; /* only the candidate's failed records count */
};

void two_runs_close(struct two_runs *runs);
#define AUTO_TWO_RUNS CLEANUP(two_runs_close)

/* Takes both sources open, and finishes the comparison. To have no workload in common is an error.
 */
bool two_runs_compare(struct two_runs *runs, struct comparison *comparison, struct error *error);

#endif
