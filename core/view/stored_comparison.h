/* Reads the selected part of a run's comparison.json. Rows are streamed: there may be 400,000. */
#ifndef CORE_VIEW_STORED_COMPARISON_H
#define CORE_VIEW_STORED_COMPARISON_H

#include "core/record/comparison_json.h"
#include "core/view/selection.h"

bool stored_comparison_exists(const struct stored_run *run);
/* Passes each selected row to `on_row`, which may be NULL, and fills in the zeroed `ending`. If
 * anything was left out, that has no totals, and only the caveats of what was kept. A run without a
 * comparison leaves it empty, and gives true. */
bool stored_comparison_read(const struct stored_run *run, const struct selection *selection,
			    comparison_row_function *on_row, void *context,
			    struct comparison_ending *ending, struct error *error);
/* Writes the same as one JSON document. The run must have a comparison. */
bool stored_comparison_write(FILE *out, const struct stored_run *run,
			     const struct selection *selection, struct error *error);

#endif
