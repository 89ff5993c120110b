/* Reads the selected part of a run's comparison.json. Rows are streamed: there may be 400,000. */
#ifndef CORE_VIEW_STORED_COMPARISON_H
#define CORE_VIEW_STORED_COMPARISON_H

#include "core/view/selection.h"

typedef void comparison_row_function(json_object *row, void *context);

bool stored_comparison_exists(const struct stored_run *run);
/* Passes each selected row to `on_row`, which may be NULL, and gives the document's other members
 * as `ending`. If anything was left out, that has no `totals`, and only the caveats of what was
 * kept. A run without a comparison gives NULL, and true. */
bool stored_comparison_read(const struct stored_run *run, const struct selection *selection,
			    comparison_row_function *on_row, void *context, json_object **ending,
			    struct error *error);
/* The same as one document, with its rows. */
bool stored_comparison_load(const struct stored_run *run, const struct selection *selection,
			    json_object **comparison, struct error *error);

#endif
