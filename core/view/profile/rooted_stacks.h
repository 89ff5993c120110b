/* A profile's stacks as viewers want them: from the root, never empty, and with a root that shows
 * where callers were cut off. */
#ifndef CORE_VIEW_PROFILE_ROOTED_STACKS_H
#define CORE_VIEW_PROFILE_ROOTED_STACKS_H

#include "core/record/profile.h"

#define STACK_TRUNCATED "[truncated]"
#define STACK_UNKNOWN "[unknown]"

/* Frame numbers are the profile's own, and then the two made-up frames above. */
size_t stacks_frame_count(const struct profile *profile);
const struct profile_frame *stacks_frame(const struct profile *profile, size_t number) NEVER_NULL;

size_t stack_height(const struct profile_stack *stack); /* at least 1 */
/* Level 0 is the root. */
size_t stack_frame_number(const struct profile *profile, const struct profile_stack *stack,
			  size_t level);
const char *stack_function(const struct profile *profile, const struct profile_stack *stack,
			   size_t level) NEVER_NULL;
/* How many levels from the root have the same function names. */
size_t stacks_shared_height(const struct profile *profile, const struct profile_stack *a,
			    const struct profile_stack *b);

struct folded_stack {
	const struct profile_stack *stack;
	int64_t value;
};

/* Sums one column over stacks with the same function names, and leaves out sums of 0. They come in
 * order of name, a stack just before its callees, and end at a NULL stack. */
struct folded_stack *stacks_fold(const struct profile *profile, size_t column) NEVER_NULL;

#endif
