#ifndef CORE_COMPARE_BUDGETS_H
#define CORE_COMPARE_BUDGETS_H

#include "lib/base/json.h"

/* Adds {metric, unit, limit, value, broken} to a finished record's `budgets`. A key of the
 * workload's own rows gets an entry, with `benchmark`, for each row that has it. */
void budgets_check(json_object *record, const char *run_directory, const char *name, double limit);

#endif
