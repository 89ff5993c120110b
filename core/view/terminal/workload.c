#include "core/view/terminal/workload.h"

#include <math.h>
#include <string.h>

#include "core/view/terminal/lane.h"
#include "core/view/wording.h"

enum { INDENT = 2, PROMPT_WIDTH = 4 };

static void print_command(const struct screen *screen, const char *command)
{
	AUTO_FREE char *copy = xstrdup(command);
	for (char *tab = copy; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && (*line || rest);) {
		AUTO_FREE char *printable = str_printable(line);
		AUTO_FREE char *shown = display_cut(
			printable, screen->width ? screen->width - PROMPT_WIDTH : SIZE_MAX);
		screen_line(screen, STYLE_DIM, INDENT, "%c%s%s", line == copy ? '$' : '>',
			    *shown ? " " : "", shown);
	}
}

void workload_print_heading(const struct screen *screen, const struct record *record)
{
	size_t runs = record->executions.count;
	AUTO_FREE char *label = label_of_record(record),
		       *status = words_of(record_status_name(record));
	screen_print(screen, STYLE_BOLD, "%s", label);
	screen_print(screen, record->status == RECORD_OK ? STYLE_GOOD : STYLE_BAD, "  %s", status);
	if (runs)
		screen_print(screen, STYLE_DIM, "  %s run%s",
			     units_format((double)runs, "count").text, runs == 1 ? "" : "s");
	heading_end(screen, &record->caveats);
	if (record->command && !str_equal(record->command, label))
		print_command(screen, record->command);
}

void workload_print_tail(const struct screen *screen, const char *tail, size_t line_limit)
{
	AUTO_STRLIST struct strlist lines = { 0 };
	AUTO_FREE char *copy = xstrdup(tail);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
		strlist_add(&lines, line);
	size_t end = lines.count;
	while (end && !*lines.items[end - 1])
		end--;
	for (size_t i = end > line_limit ? end - line_limit : 0; i < end; i++) {
		screen_print(screen, STYLE_DIM, "  %s ", screen->width ? "│" : "|");
		screen_line(screen, STYLE_PLAIN, 0, "%s", lines.items[i]);
	}
}

void workload_print_failure(const struct screen *screen, const struct record *record)
{
	if (!record->failure)
		return;
	screen_paragraph(screen, STYLE_BAD, INDENT, failure_cause(record));
	AUTO_FREE char *tail = failure_tail(record);
	workload_print_tail(screen, tail, SIZE_MAX);
}

static void add_statistics_columns(struct table *table)
{
	table_column(table, "median", ALIGN_RIGHT);
	table_column(table, "95% interval", ALIGN_RIGHT);
	table_column(table, "min … max", ALIGN_RIGHT);
	table_optional(table, 1);
}

static void add_statistics(struct table *table, enum style style,
			   const struct record_metric *figure, const char *unit)
{
	table_number(table, style, figure->median, unit);
	table_range(table, STYLE_PLAIN, figure->low, figure->high, unit);
	table_range(table, STYLE_DIM, isnan(figure->stddev) ? NAN : figure->min, figure->max, unit);
}

void workload_print_timing(const struct screen *screen, const struct record *record)
{
	/* With one process, the memory of them all is its own, and needs no second line. */
	static const struct {
		const char *name, *unit, *of_one, *of_several;
	} figures[] = {
		{ "wall_ns", "ns", "wall", "wall" },
		{ "user_ns", "ns", "user", "user" },
		{ "system_ns", "ns", "system", "system" },
		{ "max_rss_bytes", "bytes", "max RSS", "max RSS, largest process" },
		{ "tree_memory_bytes", "bytes", NULL, "memory, all processes" },
	};
	AUTO_TABLE struct table table = { .indent = INDENT };
	table_column(&table, "", ALIGN_LEFT);
	add_statistics_columns(&table);
	table_column(&table, "mean ± stddev", ALIGN_RIGHT);
	table_optional(&table, 2);
	for (size_t i = 0; i < COUNT_OF(figures); i++) {
		const char *unit = figures[i].unit;
		const char *title =
			record->several_processes ? figures[i].of_several : figures[i].of_one;
		const struct record_metric *figure =
			metric_list_find(&record->metrics, figures[i].name);
		if (!title || !figure || isnan(figure->median))
			continue;
		table_row(&table);
		table_cell(&table, STYLE_PLAIN, "%s", title);
		add_statistics(&table, i == 0 ? STYLE_BOLD : STYLE_PLAIN, figure, unit);
		if (!isnan(figure->stddev))
			table_cell(&table, STYLE_DIM, "%s ± %s",
				   units_format(figure->mean, unit).text,
				   units_format(figure->stddev, unit).text);
	}
	if (table.row_count && record->status != RECORD_OK)
		screen_paragraph(screen, STYLE_WARN, INDENT,
				 "These times are of a workload that did not succeed.");
	table_print(&table, screen);
}

void workload_print_benchmarks(const struct screen *screen, const struct record *record, size_t top,
			       const char *more)
{
	AUTO_TABLE struct table table = { .indent = INDENT };
	table_column(&table, "benchmark", ALIGN_LEFT);
	table_column(&table, "metric", ALIGN_LEFT);
	add_statistics_columns(&table);
	for (size_t i = 0; i < record->benchmarks.count && i < top; i++) {
		const struct record_benchmark *row = &record->benchmarks.items[i];
		EACH(metric, row->metrics) {
			/* Piped, each line stands alone for grep. */
			bool named = metric == row->metrics.items || !screen->width;
			table_row(&table);
			table_cell(&table, STYLE_PLAIN, "%s", named ? row->name : "");
			table_cell(&table, STYLE_PLAIN, "%s", metric->name);
			add_statistics(&table, STYLE_BOLD, metric, metric->unit);
		}
	}
	if (table.row_count)
		screen_end_line(screen);
	table_print(&table, screen);
	block_print_rest(&(struct block){ screen, INDENT, .top = top, .more = more },
			 record->benchmarks.count);
}

void workload_add_to_overview(struct table *overview, const struct record *record)
{
	if (overview->column_count == 0) {
		table_column(overview, "workload", ALIGN_LEFT);
		table_column(overview, "wall", ALIGN_RIGHT);
		table_column(overview, "95% interval", ALIGN_RIGHT);
		table_column(overview, "max RSS", ALIGN_RIGHT);
		table_column(overview, "all processes", ALIGN_RIGHT);
		table_column(overview, "caveats", ALIGN_LEFT);
		table_optional(overview, 1);
	}
	const struct record_metric *wall = metric_list_find(&record->metrics, "wall_ns");
	bool ok = record->status == RECORD_OK;
	if (ok && (!wall || isnan(wall->median)))
		return;
	AUTO_FREE char *label = label_of_record(record),
		       *status = words_of(record_status_name(record));
	table_row(overview);
	table_cell(overview, STYLE_PLAIN, "%s", label);
	if (!ok) {
		table_cell(overview, STYLE_BAD, "%s", status);
		return;
	}
	table_number(overview, STYLE_BOLD, wall->median, "ns");
	table_range(overview, STYLE_DIM, wall->low, wall->high, "ns");
	table_number(overview, STYLE_PLAIN, metric_list_median(&record->metrics, "max_rss_bytes"),
		     "bytes");
	if (record->several_processes)
		table_number(overview, STYLE_PLAIN,
			     metric_list_median(&record->metrics, "tree_memory_bytes"), "bytes");
	else
		table_skip(overview);
	AUTO_FREE char *kinds = caveat_kinds_in_words(&record->caveats);
	table_cell(overview, STYLE_WARN, "%s", kinds);
}
