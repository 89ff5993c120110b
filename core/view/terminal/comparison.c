#include "core/view/terminal/comparison.h"

#include <math.h>

#include "core/view/terminal/table.h"
#include "core/view/wording.h"

enum { INDENT = 2, WIDE_ENOUGH = 110 };

/* NaN stands for infinity, which is stored as null. */
static struct human format_ratio(double ratio, int decimals)
{
	struct human shown = { "∞" };
	if (ratio >= 1000)
		return units_format(round(ratio), "count");
	if (!isnan(ratio))
		snprintf(shown.text, sizeof shown.text, "%.*f",
			 decimals - (ratio >= 10) - (ratio >= 100), ratio);
	return shown;
}

static enum style style_of(const struct comparison_row *row)
{
	if (row->verdict == VERDICT_BETTER)
		return STYLE_GOOD;
	if (row->verdict == VERDICT_WORSE)
		return row->gated ? STYLE_BAD : STYLE_WARN;
	if (!row->gated)
		return STYLE_DIM;
	return row->verdict == VERDICT_SAME ? STYLE_PLAIN : STYLE_WARN;
}

/* On a narrow terminal the reason stands alone, to leave room for the figures. */
static char *verdict_cell(const struct comparison_row *row, const struct screen *screen)
{
	if (!row->reason || str_equal(row->reason, "noise"))
		return xstrdup(verdict_name(row->verdict));
	return screen->width && screen->width < WIDE_ENOUGH ? verdict_reason(row)
							    : verdict_with_reason(row);
}

static void add_row(struct table *table, const struct comparison_row *row,
		    const struct screen *screen)
{
	AUTO_FREE char *metric = verdict_metric(row), *verdict = verdict_cell(row, screen);
	table_row(table);
	table_cell(table, row->gated ? STYLE_BOLD : STYLE_PLAIN, "%s", metric);
	table_cell(table, STYLE_PLAIN, "%s", verdict_value(row, row->baseline_value).text);
	table_cell(table, STYLE_PLAIN, "%s", verdict_value(row, row->candidate_value).text);
	int decimals = verdict_decimals(row);
	bool unknown = isnan(row->ratio) && !verdict_is_from_zero(row);
	table_cell(table, style_of(row), "%s",
		   unknown ? "-" : format_ratio(row->ratio, decimals).text);
	if (row->exact && (!row->reason || str_equal(row->reason, "no_direction")))
		table_cell(table, STYLE_DIM, "exact");
	else if (isnan(row->low))
		table_skip(table);
	else
		table_cell(table, STYLE_PLAIN, "%s … %s", format_ratio(row->low, decimals).text,
			   format_ratio(row->high, decimals).text);
	table_cell(table, style_of(row), "%s", verdict);
	table_cell(table, STYLE_DIM, "%s", row->gated ? "gated" : "");
}

static void add_change(struct table *table, const struct change *change)
{
	const char *unit = change->unit;
	table_row(table);
	table_cell(table, STYLE_BOLD, "%s", format_signed(change->difference, unit).text);
	if (isnan(change->low))
		table_skip(table);
	else
		table_cell(table, STYLE_DIM, "(%s … %s)", format_signed(change->low, unit).text,
			   format_signed(change->high, unit).text);
	table_cell(table, STYLE_ACCENT, "%s", change->function);
	table_cell(table, STYLE_PLAIN, "%s → %s", units_format(change->baseline_value, unit).text,
		   units_format(change->candidate_value, unit).text);
	table_cell(table, STYLE_DIM, "%s%s", change->caller ? "from " : "",
		   change->caller ? change->caller : "");
}

/* A table for each column that explains the row. */
static void print_changes(const struct screen *screen, const struct comparison_row *row)
{
	const struct changes *changes = &row->changes;
	AUTO_FREE char *metric = verdict_metric(row);
	for (size_t next = 0; next < changes->count;) {
		const char *lane = changes->items[next].lane, *column = changes->items[next].column;
		screen_end_line(screen);
		if (str_equal(row->lane, lane) && str_equal(row->metric, column))
			screen_line(screen, STYLE_PLAIN, INDENT, "What moved in %s:", metric);
		else
			screen_line(screen, STYLE_PLAIN, INDENT,
				    "What moved in %s, by %s.%s:", metric, lane, column);
		AUTO_TABLE struct table table = { .indent = 2 * (size_t)INDENT };
		table_column(&table, "", ALIGN_RIGHT);
		table_column(&table, "", ALIGN_RIGHT);
		table_column(&table, "", ALIGN_NAME);
		table_column(&table, "", ALIGN_RIGHT);
		table_optional(&table, 1);
		table_column(&table, "", ALIGN_NAME);
		table_optional(&table, 2);
		do
			add_change(&table, &changes->items[next++]);
		while (next < changes->count && str_equal(changes->items[next].lane, lane) &&
		       str_equal(changes->items[next].column, column));
		table_print(&table, screen);
	}
}

static void print_heading(const struct screen *screen, const struct comparison_row *row)
{
	AUTO_FREE char *label = workload_id_label(&row->workload);
	screen_print(screen, STYLE_BOLD, "%s", label);
	screen_print(screen, STYLE_PLAIN, "  %s → %s", row->baseline, row->candidate);
	if (row->paired && !row->lane && !isnan(row->p))
		screen_print(screen, STYLE_DIM, "  %zu %s%s", row->candidate_runs,
			     row->layouts.settled ? "layout" : "pair",
			     row->candidate_runs == 1 ? "" : "s");
	screen_end_line(screen);
}

static bool is_timing(const struct comparison_row *row, const char *metric)
{
	return !row->lane && !row->benchmark && str_equal(row->metric, metric);
}

static bool is_worth_a_line(const struct comparison_row *row, enum row_choice choice)
{
	bool changed = row->verdict == VERDICT_WORSE || row->verdict == VERDICT_BETTER;
	bool too_few = str_equal(row->reason, "too_few_runs");
	if (choice == ROWS_ALL || changed || row->changes.count || is_timing(row, "wall_ns"))
		return true;
	if (choice == ROWS_FEW)
		return row->gated && !too_few;
	if (row->gated)
		return true;
	if (!row->lane)
		return !str_equal(row->reason, "too_small") &&
		       !str_equal(row->reason, "within_step");
	bool hardly_moved = fabs(row->candidate_value - row->baseline_value) <=
			    row->threshold * row->baseline_value;
	return row->verdict != VERDICT_SAME && !hardly_moved && !too_few &&
	       row->better != PROFRUN_NEUTRAL;
}

/* With one process, the memory of them all is its max RSS again. */
static bool repeats_max_rss(const struct comparison_row *row, const struct comparison_row *before)
{
	return before && !row->gated && is_timing(row, "tree_memory_bytes") &&
	       is_timing(before, "max_rss_bytes") &&
	       row->baseline_value == before->baseline_value &&
	       row->candidate_value == before->candidate_value;
}

/* A lane's several metrics mostly move for one reason. */
static bool tells_more(const struct change *largest, struct names *told)
{
	AUTO_FREE char *key = xasprintf("%s %s", largest->lane, largest->function);
	size_t known = told->list.count;
	return names_number(told, key) == known;
}

/* Of the many rows that layouts may settle, only those are told in which they mattered. */
static void print_layouts(const struct screen *screen, const struct comparison_row *row)
{
	AUTO_FREE char *metric = verdict_metric(row), *words = verdict_layouts(row, false);
	bool changed = row->verdict == VERDICT_WORSE || row->verdict == VERDICT_BETTER;
	if (!words || !(changed || (row->gated && row->layouts.built_verdict != VERDICT_SAME) ||
			is_timing(row, "wall_ns")))
		return;
	AUTO_FREE char *line = xasprintf("%s: %s", metric, words);
	screen_paragraph(screen, STYLE_PLAIN, INDENT, line);
}

static void print_rows(const struct comparison_view *view)
{
	const struct screen *screen = &view->target->results;
	AUTO_TABLE struct table table = { .indent = INDENT };
	table_column(&table, "metric", ALIGN_LEFT);
	table_column(&table, "baseline", ALIGN_RIGHT);
	table_optional(&table, 1);
	table_column(&table, "candidate", ALIGN_RIGHT);
	table_optional(&table, 1);
	table_column(&table, "ratio", ALIGN_RIGHT);
	table_column(&table, "95% interval", ALIGN_RIGHT);
	table_optional(&table, 3);
	table_column(&table, "verdict", ALIGN_LEFT);
	table_column(&table, "", ALIGN_LEFT);
	table_optional(&table, 2);
	EACH(row, view->rows)
		if (is_worth_a_line(row, view->choice) &&
		    (view->choice == ROWS_ALL ||
		     !repeats_max_rss(row, row > view->rows.items ? row - 1 : NULL)))
			add_row(&table, row, screen);
	table_print(&table, screen);
	if (table.row_count < view->rows.count)
		screen_line(screen, STYLE_DIM, INDENT, "and %zu more: %s",
			    view->rows.count - table.row_count, view->more);
	EACH(row, view->rows)
		print_layouts(screen, row);
	AUTO_NAMES struct names told = { 0 };
	EACH(row, view->rows)
		if (row->changes.count &&
		    (view->choice != ROWS_FEW || tells_more(row->changes.items, &told)))
			print_changes(screen, row);
}

static bool all_failed(const struct comparison_view *view)
{
	EACH(row, view->rows)
		if (!str_equal(row->reason, "failed"))
			return false;
	return true;
}

static void drop_rows(struct comparison_view *view)
{
	EACH(row, view->rows)
		comparison_row_free(row);
	free(STEAL(view->rows.items));
	view->rows.count = 0;
}

void comparison_view_flush(struct comparison_view *view)
{
	const struct screen *screen = &view->target->results;
	if (view->rows.count == 0)
		return;
	print_heading(screen, view->rows.items);
	if (all_failed(view))
		screen_line(screen, STYLE_WARN, INDENT, "not compared, because it failed");
	else
		print_rows(view);
	screen_end_line(screen);
	drop_rows(view);
}

static bool share_a_table(const struct comparison_row *a, const struct comparison_row *b)
{
	const struct pairs *first = &a->workload.params, *second = &b->workload.params;
	bool same = str_equal(a->workload.name, b->workload.name) &&
		    str_equal(a->workload.variant, b->workload.variant) &&
		    str_equal(a->candidate, b->candidate) && first->count == second->count;
	EACH(param, *first)
		same = same && str_equal(param->value, pairs_get(second, param->name));
	return same;
}

void comparison_view_add(const struct comparison_row *row, void *context)
{
	struct comparison_view *view = context;
	answer_add_row(&view->answer, row);
	if (!view->target->results.out)
		return;
	if (view->rows.count && !share_a_table(view->rows.items, row))
		comparison_view_flush(view);
	*ARRAY_ADD(view->rows.items, view->rows.count) = comparison_row_copy(row);
}

void comparison_view_finish(struct comparison_view *view, const struct comparison_ending *ending)
{
	comparison_view_flush(view);
	answer_print(&view->answer, view->target, ending);
}

void comparison_view_free(struct comparison_view *view)
{
	drop_rows(view);
	answer_free(&view->answer);
}
