#include "core/view/profile/rooted_stacks.h"

#include <string.h>

#include "lib/base/text.h"

enum { TRUNCATED_FRAME, UNKNOWN_FRAME };
static const struct profile_frame made_up_frames[] = {
	[TRUNCATED_FRAME] = { .function = STACK_TRUNCATED },
	[UNKNOWN_FRAME] = { .function = STACK_UNKNOWN },
};

size_t stacks_frame_count(const struct profile *profile)
{
	return profile->frame_count + COUNT_OF(made_up_frames);
}

const struct profile_frame *stacks_frame(const struct profile *profile, size_t number)
{
	return number < profile->frame_count ? &profile->frames[number]
					     : &made_up_frames[number - profile->frame_count];
}

size_t stack_height(const struct profile_stack *stack)
{
	return stack->depth + (stack->truncated || stack->depth == 0);
}

size_t stack_frame_number(const struct profile *profile, const struct profile_stack *stack,
			  size_t level)
{
	size_t from_leaf = stack_height(stack) - 1 - level;
	if (from_leaf < stack->depth)
		return stack->frames[from_leaf];
	return profile->frame_count + (stack->truncated ? TRUNCATED_FRAME : UNKNOWN_FRAME);
}

const char *stack_function(const struct profile *profile, const struct profile_stack *stack,
			   size_t level)
{
	return stacks_frame(profile, stack_frame_number(profile, stack, level))->function;
}

size_t stacks_shared_height(const struct profile *profile, const struct profile_stack *a,
			    const struct profile_stack *b)
{
	size_t level = 0;
	for (; level < stack_height(a) && level < stack_height(b); level++) {
		const char *first = stack_function(profile, a, level);
		const char *second = stack_function(profile, b, level);
		if (first != second && strcmp(first, second) != 0)
			break;
	}
	return level;
}

static int compare_folded(const void *left, const void *right, void *context)
{
	const struct profile *profile = context;
	const struct profile_stack *a = ((const struct folded_stack *)left)->stack;
	const struct profile_stack *b = ((const struct folded_stack *)right)->stack;
	size_t level = stacks_shared_height(profile, a, b);
	if (level == stack_height(a) || level == stack_height(b))
		return (level < stack_height(a)) - (level < stack_height(b));
	return strcmp(stack_function(profile, a, level), stack_function(profile, b, level));
}

struct folded_stack *stacks_fold(const struct profile *profile, size_t column)
{
	struct folded_stack *folded = xcalloc(profile->stack_count + 1, sizeof *folded);
	size_t count = 0;
	for (size_t i = 0; i < profile->stack_count; i++) {
		const struct profile_stack *stack = &profile->stacks[i];
		if (stack->values[column])
			folded[count++] = (struct folded_stack){ stack, stack->values[column] };
	}
	qsort_r(folded, count, sizeof *folded, compare_folded, (void *)profile);

	size_t kept = 0;
	for (size_t i = 0; i < count;) {
		struct folded_stack sum = folded[i++];
		while (i < count && compare_folded(&sum, &folded[i], (void *)profile) == 0)
			sum.value += folded[i++].value;
		if (sum.value)
			folded[kept++] = sum;
	}
	folded[kept].stack = NULL;
	return folded;
}
