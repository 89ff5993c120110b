#include "core/view/terminal/listing.h"

#include <string.h>

#include "core/view/profile/function_search.h"
#include "core/view/profile/ranking.h"
#include "core/view/terminal/lane_table.h"

enum {
	INDENT = 2,
	SIDE_LIMIT = 2,
	HOT_PERCENT = 10,
	INLINED_PERCENT = 2,
	NAME_WIDTH = 30,
	TITLE_WIDTH = 12
};

struct listing {
	const struct listing_side *sides;
	size_t count;
	const struct source_text *texts[SIDE_LIMIT];
	struct table table;
};

static bool has_percent(const struct listing *listing, const struct line_cost *const *costs,
			int percent)
{
	for (size_t i = 0; i < listing->count; i++)
		if (costs[i] && (double)costs[i]->total * 100 >=
					(double)listing->sides[i].file->total * percent)
			return true;
	return false;
}

/* Starts a row. A line with no cost has empty cells, so that those with one stand out. */
static void add_costs(struct listing *listing, const struct line_cost *const *costs,
		      enum style style)
{
	struct table *table = &listing->table;
	table_row(table);
	for (size_t i = 0; i < listing->count; i++) {
		const int64_t values[] = { costs[i] ? costs[i]->self : 0,
					   costs[i] ? costs[i]->total : 0 };
		for (size_t j = 0; j < COUNT_OF(values); j++)
			if (values[j])
				table_number(table, style, (double)values[j],
					     listing->sides[i].unit);
			else
				table_skip(table);
	}
	if (listing->count == 1)
		table_share(table, style, costs[0] ? costs[0]->total : 0,
			    costs[0] ? listing->sides->file->total : 0);
}

/* Without its indentation; NULL if it cannot be shown, or may be the wrong one. */
static const char *inlined_text(const struct listing_side *side, const struct profile_frame *frame)
{
	const struct source_text *text =
		frame->file ? source_texts_get(side->texts, frame->file) : NULL;
	bool sound = text && (!text->caveat_kind || side->texts->search->force);
	const char *line = sound ? source_line(text, frame->line) : NULL;
	return line ? line + strspn(line, " ") : NULL;
}

/* The second side's part that is the same line of the same function, if it is not yet taken. */
static const struct line_cost *take_counterpart(const struct listing *listing,
						const struct line_cost *part,
						const struct line_cost *second, bool *taken)
{
	const char *text = inlined_text(&listing->sides[0], part->frame);
	for (size_t i = 0; second && i < second->count; i++) {
		const struct profile_frame *frame = second->items[i].frame;
		if (taken[i] || !str_equal(frame->function, part->frame->function))
			continue;
		if (text ? str_equal(text, inlined_text(&listing->sides[1], frame))
			 : frame->line == part->frame->line) {
			taken[i] = true;
			return &second->items[i];
		}
	}
	return NULL;
}

static void add_inlined(struct listing *listing, const struct line_cost *const *costs,
			size_t indent);

static void add_inlined_line(struct listing *listing, const struct line_cost *const *costs,
			     size_t indent)
{
	if (!has_percent(listing, costs, INLINED_PERCENT))
		return;
	size_t side = costs[1] != NULL;
	const struct profile_frame *frame = costs[side]->frame;
	const char *text = inlined_text(&listing->sides[side], frame);
	AUTO_FREE char *plain = function_plain_name(frame->function),
		       *place = frame_place(frame, frame->line);
	AUTO_FREE char *name = display_cut_name(plain, NAME_WIDTH);
	add_costs(listing, costs, STYLE_DIM);
	table_skip(&listing->table);
	table_cell(&listing->table, STYLE_DIM, "%*s↳ %s, %s%s%s", (int)indent, "", name, place,
		   text ? ": " : "", text ? text : "");
	add_inlined(listing, costs, indent + 2);
}

static void add_inlined(struct listing *listing, const struct line_cost *const *costs,
			size_t indent)
{
	const struct line_cost *first = costs[0], *second = costs[1];
	AUTO_FREE bool *taken = xcalloc((second ? second->count : 0) + 1, sizeof *taken);
	for (size_t i = 0; first && i < first->count; i++)
		add_inlined_line(
			listing,
			(const struct line_cost *[]){
				&first->items[i],
				take_counterpart(listing, &first->items[i], second, taken) },
			indent);
	for (size_t i = 0; second && i < second->count; i++)
		if (!taken[i])
			add_inlined_line(listing,
					 (const struct line_cost *[]){ NULL, &second->items[i] },
					 indent);
}

static const struct line_cost *cost_of_line(const struct line_cost *file, size_t number)
{
	EACH(line, *file)
		if (line->frame->line == number)
			return line;
	return NULL;
}

static void add_line(struct listing *listing, const struct line_pair *pair)
{
	const struct line_cost *costs[SIDE_LIMIT] = { NULL };
	for (size_t i = 0; i < listing->count; i++)
		costs[i] = pair->numbers[i] ? cost_of_line(listing->sides[i].file, pair->numbers[i])
					    : NULL;
	size_t side = pair->numbers[1] != 0;
	const char *text = source_line(listing->texts[side], pair->numbers[side]);
	const char *sign = listing->count == 1 || (pair->numbers[0] && side) ? ""
			   : side					     ? "+"
									     : "-";
	enum style style = has_percent(listing, costs, HOT_PERCENT) ? STYLE_BOLD : STYLE_PLAIN;
	add_costs(listing, costs, style);
	table_cell(&listing->table, *sign ? STYLE_WARN : STYLE_DIM, "%s%zu", sign,
		   pair->numbers[side]);
	table_cell(&listing->table, style, "%s", text ? text : "");
	add_inlined(listing, costs, text ? strspn(text, " ") : 0);
}

static void add_note(struct listing *listing, const struct line_cost *const *costs,
		     const char *note)
{
	add_costs(listing, costs, STYLE_PLAIN);
	table_skip(&listing->table);
	table_cell(&listing->table, STYLE_DIM, "%s", note);
}

static void add_source(struct listing *listing, const struct line_pairs *pairs)
{
	bool *shown[SIDE_LIMIT] = { NULL }, after_gap = false;
	for (size_t i = 0; i < listing->count; i++)
		shown[i] = source_lines_of_function(listing->texts[i], listing->sides[i].file);
	EACH(pair, *pairs) {
		bool wanted = false;
		for (size_t i = 0; i < listing->count; i++)
			wanted |= shown[i][pair->numbers[i]];
		if (wanted && after_gap && listing->table.row_count)
			add_note(listing, (const struct line_cost *[SIDE_LIMIT]){ NULL }, "⋮");
		if (wanted)
			add_line(listing, pair);
		after_gap = !wanted;
	}
	for (size_t i = 0; i < listing->count; i++)
		free(shown[i]);
}

/* Lines that the text lacks, which is all of them if there is none, and cost that has no line. */
static void add_rest(struct listing *listing)
{
	const struct line_cost *unplaced[SIDE_LIMIT] = { NULL }, *whole[SIDE_LIMIT] = { NULL };
	struct line_cost sums[SIDE_LIMIT];
	for (size_t i = 0; i < listing->count; i++) {
		const struct line_cost *file = listing->sides[i].file;
		EACH(line, *file) {
			struct line_pair pair = { { 0 } };
			pair.numbers[i] = line->frame->line;
			if (line->frame->line > listing->texts[i]->lines.count)
				add_line(listing, &pair);
		}
		unplaced[i] = cost_of_line(file, 0);
		sums[i] = (struct line_cost){ .total = file->total };
		whole[i] = &sums[i];
	}
	if (unplaced[0] || unplaced[1])
		add_note(listing, unplaced, "(no line is known)");
	add_note(listing, whole, "(in all)");
}

static void add_columns(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		AUTO_FREE char *name = display_cut(
			listing->count == 1 ? "" : listing->sides[i].variant, TITLE_WIDTH);
		AUTO_FREE char *self = xasprintf("%s%sself", name, *name ? " " : "");
		AUTO_FREE char *total = xasprintf("%s%stotal", name, *name ? " " : "");
		table_column(&listing->table, self, ALIGN_RIGHT);
		table_optional(&listing->table, listing->count > 1); /* the source needs the room */
		table_column(&listing->table, total, ALIGN_RIGHT);
	}
	if (listing->count == 1)
		table_column(&listing->table, "share", ALIGN_RIGHT);
	table_column(&listing->table, "line", ALIGN_RIGHT);
	table_column(&listing->table, "", ALIGN_LEFT);
}

static void print_sides(const struct screen *screen, const struct listing_side *sides, size_t count,
			const struct line_pairs *pairs)
{
	struct listing listing = { sides, count, .table = { .indent = INDENT } };
	screen_end_line(screen);
	for (size_t i = 0; i < count; i++)
		listing.texts[i] = source_texts_get(sides[i].texts, sides[i].file->frame->file);
	bool one_file = str_equal(listing.texts[0]->origin, listing.texts[count - 1]->origin);
	for (size_t i = 0; i < (one_file ? 1 : count); i++) {
		const struct source_text *text = listing.texts[i];
		const char *variant = one_file && count > 1 ? NULL : sides[i].variant;
		screen_line(screen, STYLE_ACCENT, INDENT, "%s%s%s%s", variant ? variant : "",
			    variant ? ": " : "", text->origin ? text->origin : text->file,
			    text->origin ? "" : " (source not shown)");
	}
	add_columns(&listing);
	add_source(&listing, pairs);
	add_rest(&listing);
	table_print(&listing.table, screen);
	table_free(&listing.table);
}

void listing_print(const struct screen *screen, const struct listing_side *sides, size_t count,
		   struct caveat_groups *caveats)
{
	const struct source_text *texts[SIDE_LIMIT] = { NULL };
	for (size_t i = 0; i < count; i++) {
		texts[i] = source_texts_get(sides[i].texts, sides[i].file->frame->file);
		if (texts[i]->caveat_kind)
			caveat_groups_add(caveats, NULL, NULL, texts[i]->caveat_kind,
					  texts[i]->caveat);
	}
	/* Without both texts, nothing shows that equal numbers are the same line. */
	struct line_pairs pairs = { 0 };
	bool together = count == SIDE_LIMIT && texts[0]->origin && texts[1]->origin &&
			source_lines_pair(texts[0], texts[1], &pairs);
	if (together)
		print_sides(screen, sides, count, &pairs);
	for (size_t i = 0; !together && i < count; i++) {
		for (pairs.count = 0; pairs.count < texts[i]->lines.count;) {
			struct line_pair *pair = ARRAY_ADD(pairs.items, pairs.count);
			*pair = (struct line_pair){ { pairs.count } };
		}
		print_sides(screen, &sides[i], 1, &pairs);
		free(STEAL(pairs.items));
	}
	free(pairs.items);
}
