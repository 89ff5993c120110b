#include "core/view/summary.h"

#include <math.h>
#include <string.h>

#include "core/view/caveats.h"
#include "core/view/summary_lane.h"
#include "core/view/table.h"
#include "core/view/wording.h"

enum { INDENT = 2, BENCHMARK_LIMIT = 50, OVERVIEW_LIMIT = 50 };

struct summary {
	struct screen results, aside;
	const char *directory;
	struct caveats caveats;
	struct table overview;
	size_t count, ok_count;
};

static void summary_free(struct summary *summary)
{
	caveats_free(&summary->caveats);
	table_free(&summary->overview);
}

static struct summary summary_start(const struct view_target *target, const char *directory)
{
	return (struct summary){ .results = screen_of(target->results, target->color_results),
				 .aside = screen_of(target->caveats, target->color_caveats),
				 .directory = directory };
}

static void flush_caveats(struct summary *summary)
{
	fflush(summary->results.out); /* the two streams often share a terminal or a log */
	caveats_flush(&summary->caveats, &summary->aside);
}

static void print_heading(const struct screen *screen, const json_object *record, const char *label)
{
	size_t runs = json_length(json_get(record, "executions"));
	screen_print(screen, STYLE_BOLD, "%s", label);
	screen_print(screen, record_is_ok(record) ? STYLE_GOOD : STYLE_BAD, "  %s",
		     json_get_string_or(record, "status", "unknown"));
	if (runs)
		screen_print(screen, STYLE_DIM, "  %s run%s",
			     units_format((double)runs, "count").text, runs == 1 ? "" : "s");
	summary_print_caveat_kinds(screen, record);
	screen_end_line(screen);

	const char *command = json_get_string(record, "command");
	if (!command || str_equal(command, label))
		return;
	AUTO_FREE char *printable = str_printable(command);
	AUTO_FREE char *shown =
		display_cut(printable, screen->width ? screen->width - 4 : SIZE_MAX);
	screen_print(screen, STYLE_DIM, "  $ %s", shown);
	screen_end_line(screen);
}

static void print_failure(const struct screen *screen, const json_object *record)
{
	if (!json_get_object(record, "failure"))
		return;
	screen_paragraph(screen, STYLE_BAD, INDENT, failure_cause(record));
	AUTO_FREE char *tail = failure_tail(record);
	for (char *rest = tail, *line;
	     (line = strsep(&rest, "\n")) && (*line || (rest && *rest));) {
		screen_print(screen, STYLE_DIM, "  %s ", screen->width ? "│" : "|");
		screen_print(screen, STYLE_PLAIN, "%s", line);
		screen_end_line(screen);
	}
}

static void add_statistics_columns(struct table *table)
{
	table_column(table, "median", ALIGN_RIGHT);
	table_column(table, "95% interval", ALIGN_RIGHT);
	table_column(table, "min … max", ALIGN_RIGHT);
	table_optional(table, 1);
}

static void add_statistics(struct table *table, enum style style, const json_object *figure,
			   const char *unit)
{
	table_number(table, style, json_get_number(figure, "median"), unit);
	table_range(table, STYLE_PLAIN, json_get_number(figure, "low"),
		    json_get_number(figure, "high"), unit);
	bool several = !isnan(json_get_number(figure, "stddev"));
	table_range(table, STYLE_DIM, several ? json_get_number(figure, "min") : NAN,
		    json_get_number(figure, "max"), unit);
}

static void print_timing(const struct screen *screen, const json_object *record)
{
	static const char *const titles[TIMING_FIGURE_COUNT] = { "wall", "user", "system",
								 "max RSS" };
	AUTO_TABLE struct table table = { .indent = INDENT };
	table_column(&table, "", ALIGN_LEFT);
	add_statistics_columns(&table);
	table_column(&table, "mean ± stddev", ALIGN_RIGHT);
	table_optional(&table, 2);
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++) {
		const char *unit = timing_figures[i].unit;
		json_object *figure = json_get(json_get(record, "metrics"), timing_figures[i].name);
		if (isnan(json_get_number(figure, "median")))
			continue;
		table_row(&table);
		table_cell(&table, STYLE_PLAIN, "%s", titles[i]);
		add_statistics(&table, i == 0 ? STYLE_BOLD : STYLE_PLAIN, figure, unit);
		double stddev = json_get_number(figure, "stddev");
		if (!isnan(stddev))
			table_cell(&table, STYLE_DIM, "%s ± %s",
				   units_format(json_get_number(figure, "mean"), unit).text,
				   units_format(stddev, unit).text);
	}
	if (table.row_count && !record_is_ok(record))
		screen_paragraph(screen, STYLE_WARN, INDENT,
				 "These times are of a workload that did not succeed.");
	table_print(&table, screen);
}

static void print_benchmarks(const struct screen *screen, const json_object *record)
{
	json_object *rows = json_get(json_get(record, "benchmarks"), "rows");
	AUTO_TABLE struct table table = { .indent = INDENT };
	table_column(&table, "benchmark", ALIGN_LEFT);
	table_column(&table, "metric", ALIGN_LEFT);
	add_statistics_columns(&table);
	for (size_t i = 0; i < json_length(rows) && i < BENCHMARK_LIMIT; i++) {
		const char *name = json_get_string_or(json_at(rows, i), "name", "");
		JSON_EACH_MEMBER(metric, json_get(json_at(rows, i), "metrics")) {
			table_row(&table);
			table_cell(&table, STYLE_PLAIN, "%s", name);
			table_cell(&table, STYLE_PLAIN, "%s", JSON_KEY(metric));
			add_statistics(&table, STYLE_BOLD, JSON_VALUE(metric),
				       json_get_string(JSON_VALUE(metric), "unit"));
			name = screen->width ? ""
					     : name; /* piped, each line stands alone for grep */
		}
	}
	if (table.row_count)
		screen_end_line(screen);
	table_print(&table, screen);
	if (json_length(rows) > BENCHMARK_LIMIT) {
		screen_print(screen, STYLE_DIM,
			     "  and %zu more; `profrun export --format csv` has all",
			     json_length(rows) - BENCHMARK_LIMIT);
		screen_end_line(screen);
	}
}

static void add_to_overview(struct table *overview, const json_object *record, const char *label)
{
	if (overview->column_count == 0) {
		table_column(overview, "workload", ALIGN_LEFT);
		table_column(overview, "wall", ALIGN_RIGHT);
		table_column(overview, "95% interval", ALIGN_RIGHT);
		table_column(overview, "max RSS", ALIGN_RIGHT);
		table_column(overview, "caveats", ALIGN_LEFT);
		table_optional(overview, 1);
	}
	json_object *wall = json_get(json_get(record, "metrics"), "wall_ns");
	json_object *rss = json_get(json_get(record, "metrics"), "max_rss_bytes");
	if (record_is_ok(record) && isnan(json_get_number(wall, "median")))
		return;
	table_row(overview);
	table_cell(overview, STYLE_PLAIN, "%s", label);
	if (!record_is_ok(record)) {
		table_cell(overview, STYLE_BAD, "%s",
			   json_get_string_or(record, "status", "unknown"));
		return;
	}
	table_number(overview, STYLE_BOLD, json_get_number(wall, "median"), "ns");
	table_range(overview, STYLE_DIM, json_get_number(wall, "low"),
		    json_get_number(wall, "high"), "ns");
	table_number(overview, STYLE_PLAIN, json_get_number(rss, "median"), "bytes");
	AUTO_FREE char *kinds = caveats_list_kinds(record, ", ");
	table_cell(overview, STYLE_WARN, "%s", kinds);
}

/* One lane's lost file should not hide the rest of the run. */
static void print_capture(struct summary *summary, json_object *capture, const char *label)
{
	AUTO_ERROR struct error error = { 0 };
	screen_end_line(&summary->results);
	if (summary_print_lane(&summary->results, INDENT, summary->directory, capture, &error))
		return;
	screen_paragraph(&summary->results, STYLE_WARN, 2 * INDENT,
			 "Its other results cannot be read.");
	caveats_add_unreadable(&summary->caveats, label, capture, error.message);
}

static void print_record(struct summary *summary, const json_object *record,
			 const struct selection *selection)
{
	const struct screen *screen = &summary->results;
	AUTO_FREE char *label = record_label(record);
	print_heading(screen, record, label);
	print_failure(screen, record);
	print_timing(screen, record);
	print_benchmarks(screen, record);
	caveats_add_record(&summary->caveats, record, selection);
	JSON_EACH(capture, json_get(record, "captures"))
		if (selection_has_capture(selection, capture))
			print_capture(summary, capture, label);
	screen_end_line(screen);

	summary->ok_count += record_is_ok(record);
	if (++summary->count <= OVERVIEW_LIMIT)
		add_to_overview(&summary->overview, record, label);
	if (caveats_are_many(&summary->caveats))
		flush_caveats(summary);
}

static void print_totals(struct summary *summary, const struct stored_run *run)
{
	const struct screen *screen = &summary->results;
	if (summary->overview.row_count > 1 && summary->count <= OVERVIEW_LIMIT) {
		table_print(&summary->overview, screen);
		screen_end_line(screen);
	}
	screen_print(screen, summary->ok_count ? STYLE_GOOD : STYLE_PLAIN, "%s ok",
		     units_format((double)summary->ok_count, "count").text);
	if (summary->ok_count < summary->count)
		screen_print(
			screen, STYLE_BAD, ", %s not ok",
			units_format((double)(summary->count - summary->ok_count), "count").text);
	const char *status = json_get_string(run->info, "status");
	if (caveats_run_is_partial(run))
		screen_print(screen, STYLE_WARN, "; the run %s",
			     str_equal(status, "interrupted") ? "was interrupted"
							      : "is unfinished");
	if (run->torn)
		screen_print(screen, STYLE_WARN, "; a torn record was left out");
	AUTO_FREE char *part = origin_part(run->info, NULL);
	if (*part)
		screen_print(screen, STYLE_PLAIN, "; %s", part);
	screen_print(screen, STYLE_DIM, "; results in %s", run->directory);
	screen_end_line(screen);
}

bool summary_print_run(const struct view_target *target, struct stored_run *run,
		       struct error *error)
{
	CLEANUP(summary_free) struct summary summary = summary_start(target, run->directory);
	AUTO_ERROR struct error cause = { 0 };
	if (!stored_run_rewind(run, error))
		return false;
	EACH_SELECTED(record, target->selection, run, &cause) {
		print_record(&summary, record, target->selection);
		if (ferror(target->results))
			return true; /* nobody is reading; the caller finds it on the stream */
	}
	if (!cause.message) {
		print_totals(&summary, run);
		caveats_add_run(&summary.caveats, run);
	}
	flush_caveats(&summary);
	return !cause.message || error_set(error, "%s", cause.message);
}

bool summary_print_capture(const struct view_target *target, const char *run_directory,
			   const json_object *capture, struct error *error)
{
	CLEANUP(summary_free) struct summary summary = summary_start(target, run_directory);
	bool printed = summary_print_lane(&summary.results, 0, run_directory, capture, error);
	caveats_add_list(&summary.caveats, NULL, json_get_string(capture, "kind"), capture);
	flush_caveats(&summary);
	return printed;
}
