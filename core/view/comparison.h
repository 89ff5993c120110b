/* The terminal view of a comparison: a table for each workload, the budgets, and the outcome. */
#ifndef CORE_VIEW_COMPARISON_H
#define CORE_VIEW_COMPARISON_H

#include "core/view/screen.h"
#include "core/view/summary.h"

/* Takes the rows in order, and holds only those of one workload. */
struct comparison_view {
	struct screen results, aside;
	json_object *rows;
};

struct comparison_view comparison_view_start(const struct view_target *target);
void comparison_view_add(struct comparison_view *view, json_object *row);
/* `ending` has the document's members other than `rows`. With no stream for results, only its
 * caveats are printed. */
void comparison_view_finish(struct comparison_view *view, const json_object *ending);
void comparison_view_free(struct comparison_view *view);
#define AUTO_COMPARISON_VIEW CLEANUP(comparison_view_free)

/* Prints a run's comparison.json, if it has one. */
bool comparison_print_run(const struct view_target *target, const struct stored_run *run,
			  struct error *error);

#endif
