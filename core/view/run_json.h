/* What `show` and `report` print with --json. A run is written a record at a time. */
#ifndef CORE_VIEW_RUN_JSON_H
#define CORE_VIEW_RUN_JSON_H

#include "core/view/selection.h"

/* run.json's keys but `catalog`, then `records`, and `comparison` where there is one. */
bool run_json_print(FILE *out, struct stored_run *run, const struct selection *selection,
		    struct error *error);
/* {"report_path": PATH} */
void report_json_print(FILE *out, const char *path);

#endif
