/* Checks that a workload run in two trees of one project is a fair comparison, and a real one. */
#ifndef CORE_GIT_TWO_TREES_H
#define CORE_GIT_TWO_TREES_H

#include "core/catalog/catalog.h"
#include "core/record/record.h"

/* A workload as it ran in one of the trees. */
struct tree_side {
	const struct workload *workload;
	const struct launch *launch;
	const char *program; /* NULL if it failed, or was not found */
	struct record *record;
};

/* Adds caveats to the candidate's record. Call it after the workload has run on both sides, so
 * that what it builds and writes is there, and before cleanup. */
void two_trees_check(const struct tree_side *baseline, const struct tree_side *candidate);

#endif
