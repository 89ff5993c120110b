/* What each line of a function costs, and under each line, the code that was inlined there. */
#ifndef CORE_VIEW_PROFILE_LINE_COSTS_H
#define CORE_VIEW_PROFILE_LINE_COSTS_H

#include "core/record/profile.h"

/* A file has its lines as its parts, and a line has the lines of what is inlined into it. */
struct line_cost {
	const struct profile_frame *frame; /* one at this place */
	int64_t self, total; /* a recursive stack counts once in a total */
	struct line_cost *items; /* in the order of their lines */
	size_t count;
	const struct profile_stack *counted; /* the latest */
};

/* Gives the files as its parts. `is_match` marks the function's frames; those that have no file are
 * passed over, and a line of 0 is one that is not known. The result borrows from the profile. */
struct line_cost line_costs_of(const struct profile *profile, size_t column, const bool *is_match);
void line_cost_free(struct line_cost *cost);

#endif
