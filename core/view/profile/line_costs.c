#include "core/view/profile/line_costs.h"

#include "core/view/profile/ranking.h"
#include "lib/base/text.h"

enum { INLINE_DEPTH_LIMIT = 32 };
enum place { SAME_FILE, SAME_LINE, SAME_INLINED_LINE };

static bool is_at(const struct profile_frame *a, const struct profile_frame *b, enum place place)
{
	return a == b || ((place == SAME_FILE || a->line == b->line) &&
			  (place == SAME_LINE || str_equal(a->file, b->file)) &&
			  (place != SAME_INLINED_LINE || str_equal(a->function, b->function)));
}

static struct line_cost *enter(struct line_cost *whole, const struct profile_frame *frame,
			       enum place place, const struct profile_stack *stack, size_t column)
{
	size_t at = 0;
	while (at < whole->count && !is_at(whole->items[at].frame, frame, place))
		at++;
	if (at == whole->count)
		ARRAY_ADD(whole->items, whole->count)->frame = frame;
	struct line_cost *part = &whole->items[at];
	part->total += part->counted == stack ? 0 : stack->values[column];
	part->counted = stack;
	return part;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line_cost *a = left, *b = right;
	if (a->frame->line != b->frame->line)
		return a->frame->line < b->frame->line ? -1 : 1;
	return (a->frame > b->frame) - (a->frame < b->frame);
}

static void sort_lines(struct line_cost *cost)
{
	if (cost->count)
		qsort(cost->items, cost->count, sizeof *cost->items, compare_lines);
	EACH(part, *cost)
		sort_lines(part);
}

struct walk {
	const struct profile *profile;
	size_t column;
	const bool *is_match;
	const bool *is_runtime; /* by frame */
};

/* Follows what is inlined at the frame `index`, and no further in than `end`. Of the standard
 * library's many layers, only the one that the user's code calls is kept. */
static void add_line(struct line_cost *file, const struct walk *walk,
		     const struct profile_stack *stack, size_t index, size_t end)
{
	const struct profile_frame *all = walk->profile->frames;
	const uint32_t *frames = stack->frames;
	struct line_cost *line = enter(file, &all[frames[index]], SAME_LINE, stack, walk->column);
	size_t at = index;
	for (size_t depth = 0;
	     at > end && all[frames[at - 1]].inlined && !walk->is_match[frames[at - 1]]; at--) {
		bool within_library = at < index && walk->is_runtime[frames[at]] &&
				      walk->is_runtime[frames[at - 1]];
		if (!within_library && depth++ < INLINE_DEPTH_LIMIT)
			line = enter(line, &all[frames[at - 1]], SAME_INLINED_LINE, stack,
				     walk->column);
	}
	line->self += at == end ? stack->values[walk->column] : 0;
}

struct line_cost line_costs_of(const struct profile *profile, size_t column, const bool *is_match)
{
	struct line_cost files = { 0 };
	AUTO_FREE bool *passed_over = profile_runtime_frames(profile);
	AUTO_FREE bool *is_runtime = xcalloc(profile->frame_count + 1, sizeof *is_runtime);
	for (size_t i = 0; i < profile->frame_count; i++)
		is_runtime[i] =
			profile->frames[i].inlined && profile_frame_is_runtime(&profile->frames[i]);
	const struct walk walk = { profile, column, is_match, is_runtime };
	for (size_t number = 0; number < profile->stack_count; number++) {
		const struct profile_stack *stack = &profile->stacks[number];
		size_t site = stack_site_index(stack, passed_over);
		for (size_t i = 0; stack->values[column] && i < stack->depth; i++) {
			const struct profile_frame *frame = &profile->frames[stack->frames[i]];
			if (is_match[stack->frames[i]] && frame->file)
				add_line(enter(&files, frame, SAME_FILE, stack, column), &walk,
					 stack, i, i < site ? 0 : site);
		}
	}
	sort_lines(&files);
	return files;
}

void line_cost_free(struct line_cost *cost)
{
	EACH(part, *cost)
		line_cost_free(part);
	free(cost->items);
}
