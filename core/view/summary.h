/* The terminal view of a run, drawn only from stored records. */
#ifndef CORE_VIEW_SUMMARY_H
#define CORE_VIEW_SUMMARY_H

#include "core/view/selection.h"

struct view_target {
	FILE *results;
	FILE *caveats; /* NULL leaves them out */
	bool color_results, color_caveats;
	const struct selection *selection; /* NULL for every record */
};

/* The whole run, from its first record: timing, each lane's headline figures and top sites, and
 * each caveat with its remedy. */
bool summary_print_run(const struct view_target *target, struct stored_run *run,
		       struct error *error);
/* One capture by itself, as `profrun analyze` shows it. */
bool summary_print_capture(const struct view_target *target, const char *run_directory,
			   const json_object *capture, struct error *error);

#endif
