/* Limits on a figure's median, which need no second side. */
#ifndef CORE_COMPARE_BUDGETS_H
#define CORE_COMPARE_BUDGETS_H

#include "core/record/record.h"

/* Adds the result to a finished record's `budgets`. A key of the workload's own rows gets one for
 * each row that has it. */
void budgets_check(struct record *record, const char *run_directory, const char *name, double limit,
		   bool at_least);

#endif
