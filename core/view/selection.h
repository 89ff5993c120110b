/* The part of a stored run that the user asked for. Zeroed, or NULL, it selects everything. */
#ifndef CORE_VIEW_SELECTION_H
#define CORE_VIEW_SELECTION_H

#include "core/record/stored_run.h"

struct selection {
	/* Each is a name, a label such as index[size=10], or a glob of one. */
	struct strlist workloads;
	const char *variant, *lane;
};

void selection_free(struct selection *selection);
#define AUTO_SELECTION CLEANUP(selection_free)

bool selection_is_everything(const struct selection *selection);
bool selection_has_workload(const struct selection *selection, const char *name,
			    const json_object *params);
bool selection_has_record(const struct selection *selection, const json_object *record);
bool selection_has_capture(const struct selection *selection, const json_object *capture);
/* Also for a comparison's budget. */
bool selection_has_comparison_row(const struct selection *selection, const json_object *row);

/* As stored_run_next, passing over what is not selected. */
json_object *selection_next(const struct selection *selection, struct stored_run *run,
			    struct error *error);
/* Refuses a selection of which any part matches nothing, and lists what there is. Rewinds the run.
 */
bool selection_check(const struct selection *selection, struct stored_run *run,
		     struct error *error);

/* Loops over the selected records. Afterwards, error->message tells whether all could be read. */
#define EACH_SELECTED(record, selection, run, error) \
	for (AUTO_JSON json_object *record = selection_next(selection, run, error); record; \
	     json_object_put(record), record = selection_next(selection, run, error))

#endif
