#include "core/view/terminal/lane_table.h"

#include <math.h>
#include <string.h>

#include "core/view/lane_results.h"
#include "core/view/profile/ranking.h"
#include "core/view/wording.h"

enum { BAR_WIDTH = 10, VALUE_LIMIT = 4 };

/* Each figure has its unit, so the title needs none. */
char *block_column_title(const struct block *block, const char *name)
{
	const char *own = pairs_get(&block->summary->titles, name);
	char *title = own ? xasprintf("%s", own) : words_of(name);
	if (!own && (str_ends(title, " ns") || str_ends(title, " bytes")))
		*strrchr(title, ' ') = '\0';
	return title;
}

bool block_names_column(const struct block *block, const char *typed, const char *name)
{
	AUTO_FREE char *title = block_column_title(block, name), *words = words_of(typed);
	return key_equal(typed, name) || key_equal(words, title);
}

void block_print_title(const struct block *block, const char *name, const char *remark)
{
	AUTO_FREE char *title = xasprintf("%s%s%s", name, block->part ? block->part : "", remark);
	screen_end_line(block->screen);
	screen_line(block->screen, STYLE_PLAIN, block->indent, "%s", title);
}

void block_print_rest(const struct block *block, size_t count)
{
	if (count > block->top)
		screen_line(block->screen, STYLE_DIM, block->indent, "and %s more: %s",
			    units_format((double)(count - block->top), "count").text, block->more);
}

void table_share(struct table *table, enum style style, int64_t part, int64_t whole)
{
	double share = (double)part / (double)whole;
	if (whole <= 0)
		table_skip(table);
	else if (share > 0 && share < 0.001)
		table_cell(table, style, "<0.1%%");
	else
		table_cell(table, style, "%.1f%%", share * 100);
}

static const char *cell_text(const struct summary_table *table, const struct summary_row *row,
			     const char *column)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (str_equal(table->columns.items[i].name, column))
			return summary_row_cell(row, i)->text;
	return NULL;
}

bool lane_table_filter(struct summary_table *table, const struct label_filter *filter,
		       struct label_choices *choices)
{
	if (!label_filter_is_set(filter))
		return true;
	size_t kept = 0;
	EACH(row, table->rows) {
		if (label_filter_matches(filter, cell_text(table, row, "process"),
					 cell_text(table, row, "thread"), choices)) {
			table->rows.items[kept++] = *row;
			continue;
		}
		EACH(cell, *row)
			free(cell->text);
		free(row->items);
	}
	table->rows.count = kept;
	return kept > 0;
}

static int compare_rows(const void *left, const void *right, void *column)
{
	const struct summary_row *first = *(const struct summary_row *const *)left;
	const struct summary_row *second = *(const struct summary_row *const *)right;
	const struct summary_cell *a = summary_row_cell(first, *(size_t *)column);
	const struct summary_cell *b = summary_row_cell(second, *(size_t *)column);
	double x = isnan(a->number) ? -INFINITY : a->number,
	       y = isnan(b->number) ? -INFINITY : b->number;
	int order =
		x != y ? (x < y) - (x > y) : strcmp(a->text ? a->text : "", b->text ? b->text : "");
	return order ? order : (first > second) - (first < second);
}

static void add_titled_column(struct table *table, const struct block *block, const char *name,
			      const char *remark, enum align align)
{
	AUTO_FREE char *words = block_column_title(block, name);
	AUTO_FREE char *title = xasprintf("%s%s", words, remark);
	table_column(table, title, align);
}

/* A narrow terminal loses the last figures first, but never the first or the sorted ones. */
static void add_table_columns(struct table *table, const struct block *block,
			      const struct column_list *columns, size_t sort_column)
{
	unsigned figures = 0;
	for (size_t i = 0; i < columns->count; i++) {
		const struct summary_column *column = &columns->items[i];
		add_titled_column(table, block, column->name,
				  column_remark(column->partial, column->upper_bound),
				  column->unit ? ALIGN_RIGHT : ALIGN_NAME);
		if (column->unit && ++figures > VALUE_LIMIT && i != sort_column)
			table_optional(table, figures);
	}
}

void lane_table_print(const struct block *block, const struct summary_table *stored,
		      size_t sort_column)
{
	size_t count = stored->rows.count;
	AUTO_FREE const struct summary_row **rows = xcalloc(count + 1, sizeof *rows);
	for (size_t i = 0; i < count; i++)
		rows[i] = &stored->rows.items[i];
	if (sort_column != NO_COLUMN)
		qsort_r(rows, count, sizeof *rows, compare_rows, &sort_column);

	AUTO_TABLE struct table table = { .indent = block->indent };
	add_table_columns(&table, block, &stored->columns, sort_column);
	for (size_t i = 0; i < count && i < block->top; i++) {
		table_row(&table);
		for (size_t column = 0; column < stored->columns.count; column++) {
			const struct summary_cell *cell = summary_row_cell(rows[i], column);
			const char *unit = stored->columns.items[column].unit;
			if (cell->text || (!unit && isnan(cell->number)))
				table_cell(&table, STYLE_PLAIN, "%s", cell->text ? cell->text : "");
			else
				table_number(&table, STYLE_PLAIN, cell->number, unit);
		}
	}
	block_print_title(block, stored->name, count ? ":" : ": none");
	table_print(&table, block->screen);
	block_print_rest(block, count);
	if (table.dropped_count)
		screen_line(block->screen, STYLE_DIM, block->indent,
			    "and %zu more column%s, which a wider terminal or a pipe gets",
			    table.dropped_count, table.dropped_count == 1 ? "" : "s");
}

static void add_bar(struct table *table, double share)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	AUTO_TEXT struct text bar = { 0 };
	for (long left = lround(fmin(fmax(share, 0), 1) * BAR_WIDTH * 8); left > 0; left -= 8)
		text_add(&bar, eighths[left < 8 ? left : 8]);
	table_cell(table, STYLE_ACCENT, "%s", text_string(&bar));
}

static void add_caller(struct table *table, const struct ranked_function *function, int64_t cost)
{
	if (!function->caller || cost <= 0)
		table_skip(table);
	else if (function->caller_value == cost)
		table_cell(table, STYLE_DIM, "%s", function->caller);
	else
		table_cell(table, STYLE_DIM, "%.0f%% %s",
			   floor((double)function->caller_value / (double)cost * 100),
			   function->caller);
}

struct ranked_table {
	struct table table;
	const struct profile *profile;
	size_t column;
	enum profile_ranking how;
	int64_t whole;
	bool has_totals;
};

static bool shows_column(const struct ranked_table *ranked, size_t column)
{
	return ranked->how != RANK_LEAVES || column < VALUE_LIMIT;
}

static void add_ranked_columns(struct ranked_table *ranked, const struct block *block)
{
	struct table *table = &ranked->table;
	for (unsigned i = 0; i < ranked->profile->column_count && shows_column(ranked, i); i++) {
		const struct profile_column *column = &ranked->profile->columns[i];
		add_titled_column(table, block, column->name,
				  column_remark(column->partial, column->upper_bound), ALIGN_RIGHT);
		table_optional(table, i == ranked->column ? 0 : i < 2 ? 1 : 2 + i);
	}
	table_column(table, ranked->has_totals ? "self" : "share", ALIGN_RIGHT);
	table_column(table, "total", ALIGN_RIGHT);
	table_column(table, "", ALIGN_LEFT);
	table_optional(table, PROFILE_COLUMN_LIMIT + 2);
	table_column(table, "function", ALIGN_NAME);
	table_column(table, "where", ALIGN_NAME);
	table_column(table, "called from", ALIGN_NAME);
	table_optional(table, 2);
}

static void add_ranked_row(struct ranked_table *ranked, const struct ranked_function *function,
			   bool with_bar)
{
	struct table *table = &ranked->table;
	int64_t self = function->values[ranked->column];
	int64_t cost = ranked->how == RANK_BY_TOTAL ? function->total : self;
	table_row(table);
	for (size_t i = 0; i < ranked->profile->column_count && shows_column(ranked, i); i++)
		table_number(table, STYLE_PLAIN, (double)function->values[i],
			     ranked->profile->columns[i].unit);
	table_share(table, STYLE_PLAIN, self, ranked->whole);
	table_share(table, STYLE_PLAIN, function->total, ranked->has_totals ? ranked->whole : 0);
	add_bar(table, with_bar && ranked->whole > 0 ? (double)cost / (double)ranked->whole : 0);
	AUTO_FREE char *place = frame_place(function->frame, function->line);
	table_cell(table, STYLE_BOLD, "%s", function->frame->function);
	table_cell(table, STYLE_DIM, "%s", place);
	add_caller(table, function, cost);
}

static bool has_callers(const struct profile *profile)
{
	for (size_t i = 0; i < profile->stack_count; i++)
		if (profile->stacks[i].depth > 1)
			return true;
	return false;
}

void profile_table_print(const struct block *block, const char *name, const struct profile *profile,
			 size_t column, enum profile_ranking how)
{
	/* Without callers, a total would only repeat the function's own cost, and be too low. */
	struct ranked_table ranked = { { .indent = block->indent },
				       profile,
				       column,
				       how,
				       profile_total(profile, column),
				       has_callers(profile) && how != RANK_LEAVES };
	AUTO_RANKING struct ranking ranking = ranking_make(profile, column, how == RANK_BY_TOTAL);
	add_ranked_columns(&ranked, block);
	for (size_t i = 0; i < ranking.count && i < block->top; i++)
		add_ranked_row(&ranked, &ranking.items[i], block->screen->width > 0);
	AUTO_FREE char *title = block_column_title(block, profile->columns[column].name);
	AUTO_FREE char *remark =
		xasprintf(ranking.count ? ", top sites by %s%s:" : ": no %s%s",
			  how == RANK_BY_TOTAL && ranked.has_totals ? "total " : "", title);
	block_print_title(block, name, remark);
	table_print(&ranked.table, block->screen);
	table_free(&ranked.table);
	block_print_rest(block, ranking.count);
}
