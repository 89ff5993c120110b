/* Finds the one profile and the column of it, or the one timeline, that the user means. */
#ifndef CORE_VIEW_EXPORT_CHOICE_H
#define CORE_VIEW_EXPORT_CHOICE_H

#include "core/record/timeline.h"
#include "core/view/caveat_groups.h"
#include "core/view/profile/label_filter.h"
#include "core/view/wording.h"

struct chosen_profile {
	struct profile *profile;
	size_t column;
	struct timeline *timeline; /* in place of those two, if the request was for one */
	bool *shown_tracks;
	char *title; /* the workload, the lane and the profile's name */
	char *command, *program;
	int64_t started_unix_ns;
	struct caveat_groups caveats; /* all that bear on it */
};

struct profile_request {
	const char *name, *column; /* NULL for the only profile, and for its first column */
	struct label_filter filter;
	bool wants_timeline;
};

/* Where there is not exactly one usable profile, the error lists the choices, or says why there are
 * none. */
bool choice_make(struct chosen_profile *chosen, struct stored_run *run,
		 const struct selection *selection, const struct profile_request *request,
		 struct error *error);
void choice_free(struct chosen_profile *chosen);

/* For formats that draw values as sizes. */
bool choice_check_not_negative(const struct chosen_profile *chosen, size_t column,
			       struct error *error);
/* The chosen column and then the others that pass that check, of which `columns` must have room for
 * PROFILE_COLUMN_LIMIT. Gives how many, or 0 if the chosen one fails it. */
size_t choice_list_columns(const struct chosen_profile *chosen, size_t *columns,
			   struct error *error);

#endif
