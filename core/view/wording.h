/* The words for verdicts, budgets, failures and a run's origin, which every view shares. */
#ifndef CORE_VIEW_WORDING_H
#define CORE_VIEW_WORDING_H

#include "core/view/selection.h"
#include "lib/base/units.h"

/* Of a comparison's row or budget: "index[size=10]", and the metric as a gate would name it. */
char *verdict_workload(const json_object *row) NEVER_NULL;
char *verdict_metric(const json_object *row) NEVER_NULL;
bool verdict_is(const json_object *row, const char *verdict);
/* Its ratio is infinite, and so is stored as null. */
bool verdict_is_from_zero(const json_object *row);
/* How many decimals of the ratio keep a small change that has a verdict from reading as none. */
int verdict_decimals(const json_object *row);
char *verdict_change(const json_object *row) NEVER_NULL; /* "+4.1% (+2.0% … +6.3%)" */
char *verdict_with_reason(const json_object *row) NEVER_NULL; /* "inconclusive (noise)" */
struct human format_signed(double value, const char *unit);

/* With every digit where rounding would make a broken budget look kept. */
struct budget_figures {
	struct human value, limit; /* the value may be "not measured" */
};
struct budget_figures budget_figures_of(const json_object *budget);

const char *failure_cause(const json_object *record) NEVER_NULL;
/* The end of its stderr, with no tabs or CRLF, which would be shown as escapes. */
char *failure_tail(const json_object *record) NEVER_NULL;

/* Those facts of the run's `host` that hold for all its records. The caller owns it. */
json_object *origin_shared_host(const json_object *info) NEVER_NULL;
/* "shard 1 of 3, only -w index", or "" for the whole of a whole run. */
char *origin_part(const json_object *info, const struct selection *selection) NEVER_NULL;

#endif
