/* A flame graph. It has no script, so it shows wherever an image does. */
#include "core/view/export/export.h"
#include "core/view/export/xml.h"
#include "core/view/profile/rooted_stacks.h"
#include "lib/base/units.h"

enum { WIDTH = 1200, MARGIN = 10, ROW = 18, HEADING = 56, SHORTEST_LABEL = 3 };
static const double CHARACTER_WIDTH = 7.3; /* of a 12px monospace font, rounded up */
static const double NARROWEST_BOX = 0.1;

struct box {
	const char *function;
	size_t level;
	int64_t start, value;
};

struct graph {
	struct box *boxes;
	size_t count, levels, top;
	int64_t total;
	const char *unit;
};

static double scaled(const struct graph *graph, int64_t value)
{
	return (double)value / (double)graph->total * (WIDTH - 2 * MARGIN);
}

static void add_box(struct graph *graph, struct box box)
{
	if (scaled(graph, box.value) < NARROWEST_BOX)
		return;
	*ARRAY_ADD(graph->boxes, graph->count) = box;
	if (box.level >= graph->levels)
		graph->levels = box.level + 1;
}

/* The stacks are sorted, so a box runs from the first stack that passes through it to the last. */
static void lay_out(struct graph *graph, const struct profile *profile,
		    const struct folded_stack *folded)
{
	size_t tallest = 1;
	for (const struct folded_stack *at = folded; at->stack; at++)
		tallest = stack_height(at->stack) > tallest ? stack_height(at->stack) : tallest;
	AUTO_FREE int64_t *starts = xcalloc(tallest, sizeof *starts);
	int64_t position = 0;
	size_t open = 0;
	for (const struct folded_stack *at = folded; at->stack; at++) {
		while (open < stack_height(at->stack))
			starts[open++] = position;
		position += at->value;
		size_t shared =
			at[1].stack ? stacks_shared_height(profile, at->stack, at[1].stack) : 0;
		for (; open > shared; open--)
			add_box(graph,
				(struct box){ stack_function(profile, at->stack, open - 1), open,
					      starts[open - 1], position - starts[open - 1] });
	}
	if (graph->total)
		add_box(graph, (struct box){ "all", 0, 0, graph->total });
}

/* A function has the same colour in every graph. Colour carries no other meaning. */
static void write_fill(FILE *out, const struct box *box)
{
	uint32_t hash = 2166136261U;
	for (const char *at = box->function; *at; at++)
		hash = (hash ^ (unsigned char)*at) * 16777619U;
	if (box->level == 0 || box->function[0] == '[')
		fputs("#d0d4da", out);
	else
		fprintf(out, "#%02x%02x%02x", 240 + hash % 16, 140 + (hash >> 8) % 85,
			80 + (hash >> 16) % 40);
}

static void write_box(FILE *out, const struct graph *graph, const struct box *box)
{
	double x = MARGIN + scaled(graph, box->start), width = scaled(graph, box->value);
	size_t y = graph->top + (graph->levels - 1 - box->level) * ROW;
	AUTO_FREE char *name = str_printable(box->function);
	fputs("<g><title>", out);
	xml_text(out, "%s (%s, %.2f%%)", name, units_format((double)box->value, graph->unit).text,
		 100.0 * (double)box->value / (double)graph->total);
	fprintf(out,
		"</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"",
		x, y, width, ROW - 1);
	write_fill(out, box);
	fputs("\"/>", out);
	double room = (width - 6) / CHARACTER_WIDTH;
	if (room >= SHORTEST_LABEL) {
		AUTO_FREE char *label = display_cut(name, (size_t)room);
		fprintf(out, "<text x=\"%.2f\" y=\"%zu\">", x + 3, y + ROW - 5);
		xml_text(out, "%s", label);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

static void write_heading(FILE *out, const struct graph *graph, const struct chosen_profile *chosen)
{
	fprintf(out, "<text class=\"heading\" x=\"%d\" y=\"24\">", MARGIN);
	xml_text(out, "%s", chosen->title);
	fprintf(out, "</text>\n<text x=\"%d\" y=\"43\">", MARGIN);
	xml_text(out, "%s: %s", chosen->profile->columns[chosen->column].name,
		 units_format((double)graph->total, graph->unit).text);
	fputs("</text>\n", out);
	for (size_t i = 0; i < chosen->caveats.count; i++) {
		AUTO_FREE char *line = caveat_line(chosen->caveats.items[i].kind,
						   chosen->caveats.items[i].message);
		AUTO_FREE char *printable = str_printable(line);
		AUTO_FREE char *cut =
			display_cut(printable, (size_t)((WIDTH - 2 * MARGIN) / CHARACTER_WIDTH));
		fprintf(out, "<text class=\"caveat\" x=\"%d\" y=\"%zu\"><title>", MARGIN,
			43 + (i + 1) * ROW);
		xml_text(out, "%s", line);
		fputs("</title>", out);
		xml_text(out, "%s", cut);
		fputs("</text>\n", out);
	}
}

bool export_svg(FILE *out, const struct chosen_profile *chosen, struct error *error)
{
	if (!choice_check_not_negative(chosen, chosen->column, error))
		return false;
	const struct profile *profile = chosen->profile;
	AUTO_FREE struct folded_stack *folded = stacks_fold(profile, chosen->column);
	struct graph graph = { .top = HEADING + chosen->caveats.count * ROW,
			       .total = profile_total(profile, chosen->column),
			       .unit = profile->columns[chosen->column].unit };
	lay_out(&graph, profile, folded);

	size_t height = graph.top + graph.levels * ROW + MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 "
		"0 %d %zu\">\n"
		"<style>\n"
		"text { font: 12px monospace; fill: #1b1f24 }\n"
		".heading { font: bold 16px sans-serif }\n"
		".caveat { fill: #9a4a00 }\n"
		"g:hover rect { stroke: #1b1f24 }\n"
		"</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, height, WIDTH, height);
	write_heading(out, &graph, chosen);
	for (size_t i = graph.count; i-- > 0;)
		write_box(out, &graph, &graph.boxes[i]);
	fputs("</svg>\n", out);
	free(graph.boxes);
	return true;
}
