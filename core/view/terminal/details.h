/* What `profrun show` opens on request: lanes' tables and profiles at any length, or a function. */
#ifndef CORE_VIEW_TERMINAL_DETAILS_H
#define CORE_VIEW_TERMINAL_DETAILS_H

#include "core/view/profile/label_filter.h"
#include "core/view/terminal/target.h"

/* Each name may be NULL. */
struct details_request {
	const char *table; /* a table's or a profile's name */
	const char *profile;
	const char *sort; /* a column, or "total" */
	const char *value; /* the column of a profile that shares are of */
	const char *function;
	struct label_filter filter;
	size_t top;
};

/* If nothing that is selected fits the request, the error lists what would. */
bool details_print(const struct view_target *target, struct stored_run *run,
		   const struct details_request *request, struct error *error);

#endif
