/* `profrun annotate`: a function's lines and their cost, for each selected workload and lane. */
#ifndef CORE_VIEW_TERMINAL_ANNOTATE_H
#define CORE_VIEW_TERMINAL_ANNOTATE_H

#include "core/view/profile/label_filter.h"
#include "core/view/source/source_text.h"
#include "core/view/terminal/target.h"

struct annotate_request {
	const char *function; /* as function_search takes it */
	const char *profile; /* NULL for each lane's first that has lines of the function */
	const char *column; /* or NULL */
	struct label_filter filter;
	struct source_search sources;
};

/* Each later variant stands beside the first. If no profile has lines of the function, the error
 * says why. */
bool annotate_print(const struct view_target *target, struct stored_run *run,
		    const struct annotate_request *request, struct error *error);

#endif
