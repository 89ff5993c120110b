/* The words for verdicts, budgets, failures and a run's origin, which every view shares. */
#ifndef CORE_VIEW_WORDING_H
#define CORE_VIEW_WORDING_H

#include "core/record/comparison.h"
#include "core/view/selection.h"
#include "lib/base/units.h"

/* A code as people read it: "timed out" for timed_out. */
char *words_of(const char *code) NEVER_NULL;
/* The distinct kinds, as codes. */
char *caveat_kinds(const struct caveat_list *caveats, const char *separator) NEVER_NULL;
char *caveat_kinds_in_words(const struct caveat_list *caveats) NEVER_NULL;
char *caveat_line(const char *kind, const char *message) NEVER_NULL; /* "caveat: KIND: MESSAGE" */
const char *capture_state_words(const struct record_capture *capture) NEVER_NULL;
const char *capture_cause(const struct record_capture *capture) NEVER_NULL;

char *verdict_metric(const struct comparison_row *row) NEVER_NULL; /* as a gate would name it */
/* One side's value; "-" if that side failed. */
struct human verdict_value(const struct comparison_row *row, double value);
/* Its ratio is infinite, and so is stored as null. */
bool verdict_is_from_zero(const struct comparison_row *row);
/* How many decimals of the ratio keep a small change that has a verdict from reading as none. */
int verdict_decimals(const struct comparison_row *row);
struct human verdict_percent(const struct comparison_row *row); /* "+4.1%" */
char *verdict_change(const struct comparison_row *row) NEVER_NULL; /* "+4.1% (+2.0% … +6.3%)" */
char *verdict_reason(const struct comparison_row *row); /* "too few runs", or NULL */
/* "inconclusive (too few runs)" */
char *verdict_with_reason(const struct comparison_row *row) NEVER_NULL;
/* "the same across 20 layouts; these two builds differ by +5.0% through layout alone". NULL if
 * layout has no bearing on the verdict. After the verdict itself, it starts at "across". */
char *verdict_layouts(const struct comparison_row *row, bool follows_verdict);
struct human format_signed(double value, const char *unit);

char *budget_metric(const struct budget_result *budget) NEVER_NULL;
/* With every digit where rounding would make a broken budget look kept. */
struct budget_figures {
	struct human value, limit; /* the value may be "not measured" */
};
struct budget_figures budget_figures_of(const struct budget_result *budget);

const char *failure_cause(const struct record *record) NEVER_NULL;
/* The end of its stderr, with no colours, tabs or CRLF, which would be shown as escapes. */
char *failure_tail(const struct record *record) NEVER_NULL;
/* Whether the workload failed without any lane, so that this capture has nothing to add. */
bool capture_follows_failure(const struct record *record, const struct record_capture *capture);

/* Those facts of the run's host that hold for all its records. The caller frees it. */
struct run_host *origin_shared_host(const struct run_info *info) NEVER_NULL;
/* "shard 1 of 3, only -w index", or "" for the whole of a whole run. */
char *origin_part(const struct run_info *info, const struct selection *selection) NEVER_NULL;

#endif
