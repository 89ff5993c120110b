/* Checks that a workload run in two trees of one project is a fair comparison, and a real one. */
#ifndef CORE_RUN_TWO_TREES_H
#define CORE_RUN_TWO_TREES_H

#include "core/run/trial.h"

/* Adds caveats to the candidate's record. Call it after the workload has run on both sides, so
 * that what it builds and writes is there, and before cleanup. */
void two_trees_check(struct trial *baseline, struct trial *candidate);

#endif
