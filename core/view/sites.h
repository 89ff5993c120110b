/* The functions in which a profile's stacks end, heaviest first. */
#ifndef CORE_VIEW_SITES_H
#define CORE_VIEW_SITES_H

#include "core/record/profile.h"

struct site {
	const struct profile_frame *frame; /* one of the function's; NULL for empty stacks */
	bool one_line; /* all of its stacks end on the frame's line */
	int64_t *values; /* for each column */
	const char *caller; /* the one that accounts for most, or NULL */
	int64_t caller_value;
};

struct sites {
	struct site *items;
	size_t count;
};

/* Ranks by the first column. The result borrows from the profile. */
struct sites sites_rank(const struct profile *profile);
void sites_free(struct sites *sites);
#define AUTO_SITES CLEANUP(sites_free)

const char *site_function(const struct site *site) NEVER_NULL;
/* "tree.c:12", "tree.c", "libz.so.1" or "": the most exact place that holds for the whole site. */
char *site_place(const struct site *site) NEVER_NULL;

#endif
