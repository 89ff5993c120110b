/* What one stored run says about itself: its variants' verdicts, its budgets and its failures. */
#ifndef CORE_COMPARE_ONE_RUN_H
#define CORE_COMPARE_ONE_RUN_H

#include "core/compare/comparison.h"
#include "core/record/stored_run.h"

/* Reads the records once, and replaces the run's comparison.json if it has variants or budgets. */
bool one_run_judge(struct stored_run *run, struct run_outcome *outcome, struct error *error);

#endif
