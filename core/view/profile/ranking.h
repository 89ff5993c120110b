/* A profile's functions, heaviest first.
 *
 * A stack's own cost goes to the function in which it ends. In a profile of allocations it goes to
 * the site, the innermost function of the user's own code, and callers are the user's too. */
#ifndef CORE_VIEW_PROFILE_RANKING_H
#define CORE_VIEW_PROFILE_RANKING_H

#include "core/record/profile.h"

struct ranked_function {
	const struct profile_frame *frame; /* one of the function's */
	int64_t *values; /* its own, for each column */
	/* The rest are of the column that is ranked. */
	int64_t total; /* with its callees, and with recursion counted once */
	uint32_t line; /* where most of the ranked cost is, or 0 */
	const char *caller; /* the one that accounts for most of that, or NULL */
	int64_t caller_value;
};

struct ranking {
	struct ranked_function *items; /* none whose ranked cost is 0 */
	size_t count;
	int64_t *all_values;
};

/* The result borrows from the profile. */
struct ranking ranking_make(const struct profile *profile, size_t column, bool by_total);
void ranking_free(struct ranking *ranking);
#define AUTO_RANKING CLEANUP(ranking_free)

/* The index in the stack's frames, leaf first, of the one that its own cost goes to. `is_runtime`
 * is from profile_runtime_frames. */
size_t stack_site_index(const struct profile_stack *stack, const bool *is_runtime);
/* "tree.c:12", "tree.c", "libz.so.1" or "": the most exact place that is known. */
char *frame_place(const struct profile_frame *frame, uint32_t line) NEVER_NULL;

#endif
