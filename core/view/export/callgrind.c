/* The call graph format that KCachegrind reads: self costs by line, and the cost of each call.
 *
 * Readers take a function's inclusive cost to be the sum of the calls into it. So a made-up root
 * calls every stack's outermost function, and a recursive stack pays only at the first entry. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <uthash.h>

#include "core/view/export/export.h"
#include "core/view/profile/names.h"
#include "core/view/profile/rooted_stacks.h"

#define NONE SIZE_MAX

struct cost {
	struct cost_key {
		size_t function; /* NONE for the root */
		size_t line;
		size_t callee; /* NONE for a self cost */
	} key;
	UT_hash_handle hh;
	int64_t values[];
};

struct graph {
	const struct profile *profile;
	size_t columns[PROFILE_COLUMN_LIMIT], column_count;
	struct function_table functions;
	struct cost *index, **costs;
	size_t cost_count;
	struct names modules, files, names;
};

static void graph_free(struct graph *graph)
{
	HASH_CLEAR(hh, graph->index);
	for (size_t i = 0; i < graph->cost_count; i++)
		free(graph->costs[i]);
	free(graph->costs);
	function_table_free(&graph->functions);
	names_free(&graph->modules);
	names_free(&graph->files);
	names_free(&graph->names);
}

static void add_cost(struct graph *graph, const struct cost_key *key, const int64_t *values)
{
	struct cost *cost;
	unsigned hash =
		(unsigned)(key->function * 2654435761U + key->line * 40503U + key->callee * 97U);
	HASH_FIND_BYHASHVALUE(hh, graph->index, key, sizeof *key, hash, cost);
	if (!cost) {
		cost = xcalloc(1, sizeof *cost + graph->column_count * sizeof cost->values[0]);
		cost->key = *key;
		HASH_ADD_BYHASHVALUE(hh, graph->index, key, sizeof *key, hash, cost);
		*ARRAY_ADD(graph->costs, graph->cost_count) = cost;
	}
	for (size_t i = 0; i < graph->column_count; i++)
		cost->values[i] += values[graph->columns[i]];
}

static void add_stacks(struct graph *graph)
{
	static const int64_t nothing[PROFILE_COLUMN_LIMIT];
	const struct profile *profile = graph->profile;
	AUTO_FREE const struct profile_stack **entered_by =
		xcalloc(graph->functions.count, sizeof *entered_by);
	for (size_t i = 0; i < profile->stack_count; i++) {
		const struct profile_stack *stack = &profile->stacks[i];
		struct cost_key place = { .function = NONE };
		for (size_t level = 0; level < stack_height(stack); level++) {
			size_t frame = stack_frame_number(profile, stack, level);
			size_t callee = graph->functions.of_frame[frame];
			bool recursive = entered_by[callee] == stack;
			/* Readers drop a caller that has no cost line at all, so it gets one of 0.
			 */
			place.callee = recursive ? NONE : callee;
			add_cost(graph, &place, recursive ? nothing : stack->values);
			entered_by[callee] = stack;
			place = (struct cost_key){ callee, stacks_frame(profile, frame)->line,
						   NONE };
		}
		add_cost(graph, &place, stack->values);
	}
}

static int compare_sizes(size_t a, size_t b)
{
	return (a > b) - (a < b);
}

static int compare_costs(const void *left, const void *right)
{
	const struct cost_key *a = &(*(struct cost *const *)left)->key;
	const struct cost_key *b = &(*(struct cost *const *)right)->key;
	if (a->function != b->function)
		return compare_sizes(a->function, b->function);
	return a->line != b->line ? compare_sizes(a->line, b->line)
				  : compare_sizes(a->callee, b->callee);
}

/* "KEY=(1) name" the first time and "KEY=(1)" after, which also protects a name like "(2)". */
static void write_name(FILE *out, const char *prefix, const char *key, struct names *names,
		       const char *name)
{
	AUTO_FREE char *printable = str_printable(name && name[strspn(name, " ")] ? name : "???");
	size_t known = names->list.count, number = names_number(names, printable);
	fprintf(out, "%s%s=(%zu)%s%s\n", prefix, key, number + 1, number < known ? "" : " ",
		number < known ? "" : printable);
}

static void write_function(FILE *out, struct graph *graph, size_t function, bool called)
{
	static const struct profile_frame root = { .function = "[all]" };
	const struct profile_frame *frame =
		function == NONE ? &root : graph->functions.frames[function];
	const char *prefix = called ? "c" : "";
	write_name(out, prefix, "ob", &graph->modules, frame->module);
	write_name(out, prefix, called ? "fi" : "fl", &graph->files, frame->file);
	write_name(out, prefix, "fn", &graph->names, frame->function);
}

static void write_costs(FILE *out, struct graph *graph)
{
	for (size_t i = 0; i < graph->cost_count; i++) {
		const struct cost *cost = graph->costs[i];
		if (i == 0 || cost->key.function != graph->costs[i - 1]->key.function) {
			fputc('\n', out);
			write_function(out, graph, cost->key.function, false);
		}
		if (cost->key.callee != NONE) {
			write_function(out, graph, cost->key.callee, true);
			fputs("calls=1 0\n", out);
		}
		fprintf(out, "%zu", cost->key.line);
		for (size_t column = 0; column < graph->column_count; column++)
			fprintf(out, " %" PRId64, cost->values[column]);
		fputc('\n', out);
	}
}

static void write_header_line(FILE *out, const char *start, const char *text)
{
	AUTO_FREE char *printable = str_printable(text);
	fprintf(out, "%s%s\n", start, printable);
}

static void write_header(FILE *out, const struct graph *graph, const struct chosen_profile *chosen)
{
	fputs("# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\n", out);
	write_header_line(out, "cmd: ", chosen->command);
	write_header_line(out, "desc: Profile: ", chosen->title);
	fputs("desc: Note: stacks hold no call counts, so every call is written as 1\n", out);
	for (size_t i = 0; i < chosen->caveats.count; i++) {
		AUTO_FREE char *line = caveat_line(chosen->caveats.items[i].kind,
						   chosen->caveats.items[i].message);
		write_header_line(out, "desc: ", line);
	}
	fputs("positions: line\nevents:", out);
	for (size_t i = 0; i < graph->column_count; i++) {
		fputc(' ', out);
		for (const char *at = graph->profile->columns[graph->columns[i]].name; *at; at++)
			fputc(isalnum((unsigned char)*at) ? *at : '_', out);
	}
	fputs("\nsummary:", out);
	for (size_t i = 0; i < graph->column_count; i++)
		fprintf(out, " %" PRId64, profile_total(graph->profile, graph->columns[i]));
	fputc('\n', out);
}

bool export_callgrind(FILE *out, const struct chosen_profile *chosen, struct error *error)
{
	CLEANUP(graph_free) struct graph graph = { .profile = chosen->profile };
	graph.column_count = choice_list_columns(chosen, graph.columns, error);
	if (graph.column_count == 0)
		return false;
	graph.functions = function_table_of(graph.profile);
	add_stacks(&graph);
	if (graph.cost_count)
		qsort(graph.costs, graph.cost_count, sizeof *graph.costs, compare_costs);
	write_header(out, &graph, chosen);
	write_costs(out, &graph);
	return true;
}
