#include "core/view/terminal/function.h"

#include "core/view/lane_results.h"
#include "core/view/profile/names.h"
#include "core/view/profile/ranking.h"
#include "core/view/profile/rooted_stacks.h"
#include "core/view/profile/tally.h"
#include "lib/base/units.h"

enum { FUNCTION_LIMIT = 5 };

struct graph {
	const struct block *block;
	const struct profile *profile;
	size_t column;
	struct function_table functions;
	const bool *is_runtime;
};

/* A recursive stack has one caller, where it first enters, and one callee, where it last leaves.
 * So neither list sums to more than the total. */
struct neighbours {
	int64_t self, total;
	struct tally callers, callees,
		lines; /* each by function, and then by the line of the call */
};

static void neighbours_free(struct neighbours *found)
{
	tally_free(&found->callers);
	tally_free(&found->callees);
	tally_free(&found->lines);
}

static void add_stack(struct neighbours *found, const struct graph *graph, size_t function,
		      const struct profile_stack *stack)
{
	const size_t *of_frame = graph->functions.of_frame;
	const struct profile_frame *frames = graph->profile->frames;
	size_t inner = 0, outer = stack->depth;
	while (inner < stack->depth && of_frame[stack->frames[inner]] != function)
		inner++;
	if (inner == stack->depth)
		return;
	while (of_frame[stack->frames[outer - 1]] != function)
		outer--;
	int64_t value = stack->values[graph->column];
	uint32_t line = frames[stack->frames[inner]].line;
	found->total += value;
	if (inner == 0 || inner == stack_site_index(stack, graph->is_runtime))
		found->self += value;
	if (line)
		tally_add(&found->lines, line, 0, value);
	if (inner > 0)
		tally_add(&found->callees, of_frame[stack->frames[inner - 1]], line, value);
	if (outer < stack->depth)
		tally_add(&found->callers, of_frame[stack->frames[outer]],
			  frames[stack->frames[outer]].line, value);
	else if (stack->truncated)
		tally_add(&found->callers, of_frame[stack_frame_number(graph->profile, stack, 0)],
			  0, value);
}

enum list { CALLERS, CALLEES, LINES };

static void print_list(const struct graph *graph, const struct profile_frame *own, int64_t total,
		       struct tally *tally, enum list list)
{
	static const char *const titles[] = { "called from", "calls", "hot lines" };
	struct block block = *graph->block;
	const struct profile_column *column = &graph->profile->columns[graph->column];
	AUTO_FREE char *title = block_column_title(&block, column->name);
	AUTO_TABLE struct table table = { .indent = block.indent += 2 };
	table_column(&table, title, ALIGN_RIGHT);
	table_column(&table, "of its total", ALIGN_RIGHT);
	table_column(&table, titles[list], ALIGN_NAME);
	table_column(&table, "at", ALIGN_NAME);
	tally_sum_by_key(tally);
	for (size_t i = 0; i < tally->count && i < block.top; i++) {
		const struct tally_entry *entry = &tally->items[i];
		const struct profile_frame *other =
			list == LINES ? NULL : graph->functions.frames[entry->key];
		AUTO_FREE char *place = frame_place(list == CALLERS ? other : own,
						    (uint32_t)(other ? entry->part : entry->key));
		table_row(&table);
		table_number(&table, STYLE_PLAIN, (double)entry->value, column->unit);
		table_share(&table, STYLE_PLAIN, entry->value, total);
		if (other)
			table_cell(&table, STYLE_BOLD, "%s", other->function);
		table_cell(&table, other ? STYLE_DIM : STYLE_BOLD, "%s", place);
	}
	if (tally->count)
		screen_end_line(block.screen);
	table_print(&table, block.screen);
	block_print_rest(&block, tally->count);
}

static void print_one(const struct graph *graph, const char *name, size_t function)
{
	const struct profile *profile = graph->profile;
	const struct profile_frame *frame = graph->functions.frames[function];
	const struct profile_column *column = &profile->columns[graph->column];
	CLEANUP(neighbours_free) struct neighbours found = { 0 };
	for (size_t i = 0; i < profile->stack_count; i++)
		add_stack(&found, graph, function, &profile->stacks[i]);

	AUTO_FREE char *place = frame_place(frame, 0),
		       *title = block_column_title(graph->block, column->name);
	AUTO_FREE char *brief = display_cut_name(
		frame->function,
		graph->block->screen->width ? graph->block->screen->width / 2 : SIZE_MAX);
	AUTO_FREE char *subject =
		xasprintf("%s%s%s, in the profile %s", brief, *place ? " of " : "", place, name);
	AUTO_FREE char *heading =
		xasprintf("%s%s", title, column_remark(column->partial, column->upper_bound));
	block_print_title(graph->block, subject, ":");
	AUTO_TABLE struct table table = { .indent = graph->block->indent + 2 };
	table_column(&table, heading, ALIGN_RIGHT);
	table_column(&table, "share", ALIGN_RIGHT);
	table_column(&table, "", ALIGN_LEFT);
	const int64_t costs[] = { found.self, found.total };
	for (size_t i = 0; i < COUNT_OF(costs); i++) {
		table_row(&table);
		table_number(&table, STYLE_BOLD, (double)costs[i], column->unit);
		table_share(&table, STYLE_PLAIN, costs[i], profile_total(profile, graph->column));
		table_cell(&table, STYLE_PLAIN, i ? "total, with all that it calls" : "self");
	}
	table_print(&table, graph->block->screen);
	print_list(graph, frame, found.total, &found.callers, CALLERS);
	print_list(graph, frame, found.total, &found.callees, CALLEES);
	print_list(graph, frame, found.total, &found.lines, LINES);
	if (found.lines.count)
		screen_line(graph->block->screen, STYLE_DIM, graph->block->indent + 2,
			    "`profrun annotate` prints their source.");
}

void function_print(const struct block *block, const char *name, const struct profile *profile,
		    size_t column, const bool *is_match)
{
	AUTO_FREE bool *is_runtime = profile_runtime_frames(profile);
	struct graph graph = { block, profile, column, function_table_of(profile), is_runtime };
	AUTO_TALLY struct tally matches = { 0 };
	AUTO_FREE const struct profile_stack **entered_by =
		xcalloc(graph.functions.count, sizeof *entered_by);
	for (size_t i = 0; i < profile->stack_count; i++) {
		const struct profile_stack *stack = &profile->stacks[i];
		for (size_t j = 0; j < stack->depth; j++) {
			size_t function = graph.functions.of_frame[stack->frames[j]];
			if (is_match[stack->frames[j]] && entered_by[function] != stack)
				tally_add(&matches, function, 0, stack->values[column]);
			entered_by[function] = stack;
		}
	}
	tally_sum_by_key(&matches);
	for (size_t i = 0; i < matches.count && i < FUNCTION_LIMIT; i++)
		print_one(&graph, name, matches.items[i].key);
	if (matches.count == 0) {
		AUTO_FREE char *title = block_column_title(block, profile->columns[column].name);
		AUTO_FREE char *remark = xasprintf(": it has no %s", title);
		block_print_title(block, name, remark);
	} else if (matches.count > FUNCTION_LIMIT) {
		screen_end_line(block->screen);
		screen_line(block->screen, STYLE_DIM, block->indent,
			    "and %zu more functions match; --sort total ranks them all, with their "
			    "whole names",
			    matches.count - FUNCTION_LIMIT);
	}
	function_table_free(&graph.functions);
}
