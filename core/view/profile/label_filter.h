/* --process and --thread: the part of a profile or a table that has those labels. */
#ifndef CORE_VIEW_PROFILE_LABEL_FILTER_H
#define CORE_VIEW_PROFILE_LABEL_FILTER_H

#include "core/record/profile.h"

/* Each is a name or a glob, or NULL for any. */
struct label_filter {
	const char *process, *thread;
};

/* The names that a filter has come across, for an error. Starts zeroed. */
struct label_choices {
	struct strlist processes, threads;
	bool process_found;
};

void label_choices_free(struct label_choices *choices);
#define AUTO_LABEL_CHOICES CLEANUP(label_choices_free)

bool label_filter_is_set(const struct label_filter *filter);
/* A label that is NULL matches no pattern. */
bool label_filter_matches(const struct label_filter *filter, const char *process,
			  const char *thread, struct label_choices *choices);
/* Removes the other stacks. False if the filter is set and none is left. */
bool label_filter_apply(const struct label_filter *filter, struct profile *profile,
			struct label_choices *choices);
/* Says that nothing matched, and what would. Gives false. */
bool label_filter_refuse(const struct label_filter *filter, const struct label_choices *choices,
			 const char *where, struct error *error);
/* ", process P, thread T", or "". */
char *label_filter_words(const struct label_filter *filter) NEVER_NULL;

#endif
