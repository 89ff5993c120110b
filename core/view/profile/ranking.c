#include "core/view/profile/ranking.h"

#include <string.h>

#include "core/view/profile/names.h"
#include "core/view/profile/rooted_stacks.h"
#include "core/view/profile/tally.h"
#include "lib/base/file.h"

#define NO_CALLER SIZE_MAX

struct ranker {
	const struct profile *profile;
	size_t column;
	bool by_total, *is_runtime;
	struct function_table functions;
	struct ranked_function *of_function;
	const struct profile_stack **entered_by; /* for each function, the latest stack */
	struct tally lines, callers;
};

size_t stack_site_index(const struct profile_stack *stack, const bool *is_runtime)
{
	for (size_t i = 0; is_runtime && i < stack->depth; i++)
		if (!is_runtime[stack->frames[i]])
			return i;
	return 0;
}

static void note_place(struct ranker *ranker, const struct profile_stack *stack, size_t index)
{
	const bool *is_runtime = ranker->is_runtime;
	size_t frame = stack->frames[index], function = ranker->functions.of_frame[frame];
	int64_t value = stack->values[ranker->column];
	if (ranker->profile->frames[frame].line)
		tally_add(&ranker->lines, function, ranker->profile->frames[frame].line, value);
	size_t above = index + 1;
	while (is_runtime && !is_runtime[frame] && above < stack->depth &&
	       is_runtime[stack->frames[above]])
		above++;
	tally_add(&ranker->callers, function,
		  above < stack->depth ? ranker->functions.of_frame[stack->frames[above]]
				       : NO_CALLER,
		  value);
}

static void add_stack(struct ranker *ranker, const struct profile_stack *stack)
{
	const struct profile *profile = ranker->profile;
	size_t site = stack_site_index(stack, ranker->is_runtime);
	size_t frame = stack->depth ? stack->frames[site] : stack_frame_number(profile, stack, 0);
	struct ranked_function *own = &ranker->of_function[ranker->functions.of_frame[frame]];
	for (size_t i = 0; i < profile->column_count; i++)
		own->values[i] += stack->values[i];
	if (stack->depth == 0)
		own->total += stack->values[ranker->column];
	else if (!ranker->by_total)
		note_place(ranker, stack, site);
	for (size_t i = stack->depth; i-- > site;) {
		size_t function = ranker->functions.of_frame[stack->frames[i]];
		if (ranker->entered_by[function] == stack)
			continue;
		ranker->entered_by[function] = stack;
		ranker->of_function[function].total += stack->values[ranker->column];
		if (ranker->by_total)
			note_place(ranker, stack, i);
	}
}

static int64_t ranked_cost(const struct ranker *ranker, const struct ranked_function *function)
{
	return ranker->by_total ? function->total : function->values[ranker->column];
}

static int compare_functions(const void *left, const void *right, void *ranker)
{
	const struct ranked_function *a = left, *b = right;
	if (ranked_cost(ranker, a) != ranked_cost(ranker, b))
		return ranked_cost(ranker, a) < ranked_cost(ranker, b) ? 1 : -1;
	int order = strcmp(a->frame->function, b->frame->function);
	return order ? order : (a->values > b->values) - (a->values < b->values);
}

static void take_places(struct ranker *ranker)
{
	tally_keep_heaviest_parts(&ranker->lines);
	EACH(entry, ranker->lines)
		ranker->of_function[entry->key].line = (uint32_t)entry->part;
	tally_keep_heaviest_parts(&ranker->callers);
	EACH(entry, ranker->callers) {
		if (entry->part == NO_CALLER)
			continue;
		ranker->of_function[entry->key].caller =
			ranker->functions.frames[entry->part]->function;
		ranker->of_function[entry->key].caller_value = entry->value;
	}
}

struct ranking ranking_make(const struct profile *profile, size_t column, bool by_total)
{
	struct ranker ranker = { profile, column, by_total, profile_runtime_frames(profile),
				 function_table_of(profile) };
	size_t count = ranker.functions.count;
	struct ranking ranking = { .items = xcalloc(count, sizeof *ranking.items),
				   .all_values = xcalloc(count * profile->column_count,
							 sizeof(int64_t)) };
	for (size_t i = 0; i < count; i++)
		ranking.items[i] =
			(struct ranked_function){ ranker.functions.frames[i],
						  ranking.all_values + i * profile->column_count };
	ranker.of_function = ranking.items;
	ranker.entered_by = xcalloc(count, sizeof *ranker.entered_by);
	for (size_t i = 0; i < profile->stack_count; i++)
		add_stack(&ranker, &profile->stacks[i]);
	take_places(&ranker);

	for (size_t i = 0; i < count; i++)
		if (ranked_cost(&ranker, &ranking.items[i]))
			ranking.items[ranking.count++] = ranking.items[i];
	qsort_r(ranking.items, ranking.count, sizeof *ranking.items, compare_functions, &ranker);
	free(ranker.is_runtime);
	free(ranker.entered_by);
	function_table_free(&ranker.functions);
	tally_free(&ranker.lines);
	tally_free(&ranker.callers);
	return ranking;
}

void ranking_free(struct ranking *ranking)
{
	free(ranking->items);
	free(ranking->all_values);
}

char *frame_place(const struct profile_frame *frame, uint32_t line)
{
	if (frame->file && line)
		return xasprintf("%s:%u", path_base(frame->file), line);
	const char *path = frame->file ? frame->file : frame->module;
	const char *name = path ? path_base(path) : "";
	/* A function with no symbol is already named after its module. */
	AUTO_FREE char *in_place = xasprintf(" in %s", name), *at_offset = xasprintf("%s+0x", name);
	bool repeats = str_equal(frame->function, name) || str_ends(frame->function, in_place) ||
		       str_starts(frame->function, at_offset);
	return xasprintf("%s", repeats ? "" : name);
}
