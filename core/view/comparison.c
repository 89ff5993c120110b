#include "core/view/comparison.h"

#include <math.h>

#include "core/view/caveats.h"
#include "core/view/stored_comparison.h"
#include "core/view/table.h"
#include "core/view/wording.h"

enum { INDENT = 2 };

static bool says(const json_object *row, const char *key, const char *value)
{
	return str_equal(json_get_string(row, key), value);
}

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

static void add_verdict(struct table *table, const json_object *row, enum style style)
{
	const char *reason = json_get_string(row, "reason");
	AUTO_FREE char *words = xasprintf("%s", reason ? reason : "");
	for (char *letter = words; *letter; letter++)
		if (*letter == '_')
			*letter = ' ';
	bool told = *words && !str_equal(reason, "noise");
	table_cell(table, style, "%s%s%s%s", json_get_string_or(row, "verdict", ""),
		   told ? " (" : "", told ? words : "", told ? ")" : "");
	table_cell(table, STYLE_DIM, "%s", json_get_bool(row, "gated") ? "gated" : "");
}

static void add_row(struct table *table, const json_object *row)
{
	bool gated = json_get_bool(row, "gated");
	enum style style = says(row, "verdict", "worse")    ? (gated ? STYLE_BAD : STYLE_WARN)
			   : says(row, "verdict", "better") ? STYLE_GOOD
			   : !gated			    ? STYLE_DIM
			   : says(row, "verdict", "same")   ? STYLE_PLAIN
							    : STYLE_WARN;
	const char *unit = json_get_string(row, "unit");
	double ratio = json_get_number(row, "ratio"), low = json_get_number(row, "low");
	AUTO_FREE char *metric = verdict_metric(row);
	table_row(table);
	table_cell(table, gated ? STYLE_BOLD : STYLE_PLAIN, "%s", metric);
	table_number(table, STYLE_PLAIN, json_get_number(row, "baseline_value"), unit);
	table_number(table, STYLE_PLAIN, json_get_number(row, "candidate_value"), unit);
	int decimals = verdict_decimals(row);
	bool unknown = isnan(ratio) && !verdict_is_from_zero(row);
	table_cell(table, style, "%s", unknown ? "-" : format_ratio(ratio, decimals).text);
	if (json_get_bool(row, "exact") &&
	    (!json_get(row, "reason") || says(row, "reason", "no_direction")))
		table_cell(table, STYLE_DIM, "exact");
	else if (isnan(low))
		table_skip(table);
	else
		table_cell(table, STYLE_PLAIN, "%s … %s", format_ratio(low, decimals).text,
			   format_ratio(json_get_number(row, "high"), decimals).text);
	add_verdict(table, row, style);
}

static void add_change(struct table *table, const json_object *change)
{
	const char *unit = json_get_string(change, "unit");
	const char *caller = json_get_string(change, "caller");
	double low = json_get_number(change, "low"), high = json_get_number(change, "high");
	table_row(table);
	table_cell(table, STYLE_BOLD, "%s",
		   format_signed(json_get_number(change, "difference"), unit).text);
	if (isnan(low))
		table_skip(table);
	else
		table_cell(table, STYLE_DIM, "(%s … %s)", format_signed(low, unit).text,
			   format_signed(high, unit).text);
	table_cell(table, STYLE_ACCENT, "%s", json_get_string_or(change, "function", ""));
	table_cell(table, STYLE_PLAIN, "%s → %s",
		   units_format(json_get_number(change, "baseline_value"), unit).text,
		   units_format(json_get_number(change, "candidate_value"), unit).text);
	table_cell(table, STYLE_DIM, "%s%s", caller ? "from " : "", caller ? caller : "");
}

/* A table for each column that explains the row. */
static void print_changes(const struct screen *screen, const json_object *row)
{
	json_object *changes = json_get(row, "changes");
	AUTO_FREE char *metric = verdict_metric(row);
	for (size_t next = 0; next < json_length(changes);) {
		const char *lane = json_get_string_or(json_at(changes, next), "lane", "");
		const char *column = json_get_string_or(json_at(changes, next), "column", "");
		screen_end_line(screen);
		screen_print(screen, STYLE_PLAIN, "  What moved in %s", metric);
		if (!says(row, "lane", lane) || !says(row, "metric", column))
			screen_print(screen, STYLE_PLAIN, ", by %s.%s", lane, column);
		screen_print(screen, STYLE_PLAIN, ":");
		screen_end_line(screen);
		AUTO_TABLE struct table table = { .indent = 2 * (size_t)INDENT };
		table_column(&table, "", ALIGN_RIGHT);
		table_column(&table, "", ALIGN_RIGHT);
		table_column(&table, "", ALIGN_LEFT);
		table_column(&table, "", ALIGN_RIGHT);
		table_optional(&table, 1);
		table_column(&table, "", ALIGN_LEFT);
		table_optional(&table, 2);
		do
			add_change(&table, json_at(changes, next++));
		while (says(json_at(changes, next), "lane", lane) &&
		       says(json_at(changes, next), "column", column));
		table_print(&table, screen);
	}
}

static void print_heading(const struct screen *screen, const json_object *row)
{
	AUTO_FREE char *label = verdict_workload(row);
	long long pairs = json_get_int(row, "candidate_runs", 0);
	screen_print(screen, STYLE_BOLD, "%s", label);
	screen_print(screen, STYLE_PLAIN, "  %s → %s", json_get_string_or(row, "baseline", ""),
		     json_get_string_or(row, "candidate", ""));
	if (json_get_bool(row, "paired") && !json_get(row, "lane") && json_get(row, "p"))
		screen_print(screen, STYLE_DIM, "  %lld pair%s", pairs, pairs == 1 ? "" : "s");
	screen_end_line(screen);
}

/* A lane may have dozens of figures. Those that neither gate nor say anything stay in the file. */
static bool is_worth_a_line(const json_object *row)
{
	if (json_get_bool(row, "gated") || json_get(row, "changes"))
		return true;
	if (!json_get(row, "lane"))
		return !says(row, "reason", "too_small");
	return !says(row, "verdict", "same") && !says(row, "better", "neutral");
}

static void flush_rows(struct comparison_view *view)
{
	const struct screen *screen = &view->results;
	AUTO_JSON json_object *rows = STEAL(view->rows);
	if (!rows)
		return;
	print_heading(screen, json_at(rows, 0));
	AUTO_TABLE struct table table = { .indent = INDENT };
	table_column(&table, "metric", ALIGN_LEFT);
	table_column(&table, "baseline", ALIGN_RIGHT);
	table_optional(&table, 1);
	table_column(&table, "candidate", ALIGN_RIGHT);
	table_optional(&table, 1);
	table_column(&table, "ratio", ALIGN_RIGHT);
	table_column(&table, "95% interval", ALIGN_RIGHT);
	table_column(&table, "verdict", ALIGN_LEFT);
	table_column(&table, "", ALIGN_LEFT);
	table_optional(&table, 2);
	JSON_EACH(row, rows)
		if (is_worth_a_line(row))
			add_row(&table, row);
	table_print(&table, screen);
	if (table.row_count < json_length(rows)) {
		screen_print(screen, STYLE_DIM,
			     "  and %zu more, unchanged, neutral or too small; --json has all",
			     json_length(rows) - table.row_count);
		screen_end_line(screen);
	}
	JSON_EACH(row, rows)
		print_changes(screen, row);
	screen_end_line(screen);
}

struct comparison_view comparison_view_start(const struct view_target *target)
{
	return (struct comparison_view){ screen_of(target->results, target->color_results),
					 screen_of(target->caveats, target->color_caveats) };
}

void comparison_view_add(struct comparison_view *view, json_object *row)
{
	static const char *const keys[] = { "workload", "params", "variant", "candidate" };
	for (size_t i = 0; view->rows && i < COUNT_OF(keys); i++)
		if (!json_object_equal(json_get(row, keys[i]),
				       json_get(json_at(view->rows, 0), keys[i])))
			flush_rows(view);
	if (!view->results.out)
		return;
	if (!view->rows)
		view->rows = json_object_new_array();
	json_push(view->rows, json_object_get(row));
}

static void print_broken_budget(const struct screen *screen, const json_object *budget)
{
	AUTO_FREE char *label = verdict_workload(budget);
	const char *benchmark = json_get_string(budget, "benchmark");
	struct budget_figures shown = budget_figures_of(budget);
	screen_print(screen, STYLE_BAD, "budget broken");
	screen_print(screen, STYLE_PLAIN, ": %s: %s%s%s ", label,
		     json_get_string_or(budget, "metric", ""), benchmark ? " of " : "",
		     benchmark ? benchmark : "");
	if (isnan(json_get_number(budget, "value")))
		screen_print(screen, STYLE_PLAIN, "was not measured; its limit is %s",
			     shown.limit.text);
	else
		screen_print(screen, STYLE_PLAIN, "is %s, over the limit of %s", shown.value.text,
			     shown.limit.text);
	screen_end_line(screen);
}

static void print_budgets(const struct screen *screen, json_object *budgets)
{
	size_t broken = 0, count = json_length(budgets);
	JSON_EACH(budget, budgets) {
		broken += json_get_bool(budget, "broken");
		if (json_get_bool(budget, "broken"))
			print_broken_budget(screen, budget);
	}
	if (count) {
		screen_print(screen, broken ? STYLE_BAD : STYLE_GOOD, "budgets: %zu of %zu kept",
			     count - broken, count);
		screen_end_line(screen);
	}
}

static void print_gate(const struct screen *screen, const json_object *ending)
{
	static const struct {
		const char *verdict;
		enum style style;
	} parts[] = { { "worse", STYLE_BAD },
		      { "better", STYLE_GOOD },
		      { "same", STYLE_PLAIN },
		      { "inconclusive", STYLE_WARN } };
	json_object *totals = json_get(ending, "totals");
	bool any = false;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		long long count = json_get_int(totals, parts[i].verdict, 0);
		if (!count)
			continue;
		screen_print(screen, STYLE_PLAIN, "%s", any ? ", " : "gated metrics: ");
		screen_print(screen, parts[i].style, "%lld %s", count, parts[i].verdict);
		any = true;
	}
	long long blind = json_get_int(totals, "not_evaluated", 0);
	if (blind)
		screen_print(screen, STYLE_WARN, " (%lld could not be evaluated)", blind);
	if (!any && totals && !json_length(json_get(ending, "budgets")))
		screen_print(screen, STYLE_WARN, "no metric is gated, so none can fail");
	else if (!any)
		return;
	screen_end_line(screen);
}

void comparison_view_finish(struct comparison_view *view, const json_object *ending)
{
	flush_rows(view);
	if (view->results.out) {
		print_budgets(&view->results, json_get(ending, "budgets"));
		print_gate(&view->results, ending);
		fflush(view->results.out);
	}
	AUTO_CAVEATS struct caveats caveats = { 0 };
	caveats_add_list(&caveats, NULL, NULL, ending);
	caveats_flush(&caveats, &view->aside);
}

void comparison_view_free(struct comparison_view *view)
{
	json_object_put(view->rows);
}

static void add_stored_row(json_object *row, void *view)
{
	comparison_view_add(view, row);
}

bool comparison_print_run(const struct view_target *target, const struct stored_run *run,
			  struct error *error)
{
	if (!stored_comparison_exists(run))
		return true;
	AUTO_COMPARISON_VIEW struct comparison_view view = comparison_view_start(target);
	AUTO_JSON json_object *ending = NULL;
	if (view.results.out)
		screen_end_line(&view.results);
	if (!stored_comparison_read(run, target->selection, add_stored_row, &view, &ending, error))
		return false;
	comparison_view_finish(&view, ending);
	return true;
}
