/* What one stored run says about itself: its variants' verdicts, its budgets and its failures. */
#ifndef CORE_COMPARE_ONE_RUN_H
#define CORE_COMPARE_ONE_RUN_H

#include "core/compare/comparison.h"

/* Reads the records once, and replaces the run's comparison.json if it has variants or budgets.
 * `gate` replaces that of the records, unless it is NULL. */
bool one_run_judge(const char *directory, const struct strlist *gate, struct run_outcome *outcome,
		   struct error *error);

#endif
