#include <math.h>

#include "core/against/builds.h"
#include "core/history/output.h"
#include "core/view/terminal/table.h"
#include "lib/base/units.h"
#include "lib/stats/describe.h"

enum { INDENT = 2, SPARK_WIDTH = 24, SHOWN_AT_BREAK = 5, FEWEST_RUNS = 6 };
#define LEAST_SPARK_SPAN 0.1 /* of the figure, so that noise does not fill the height */

static char *sparkline(const struct history_series *series)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	size_t width = series->count < SPARK_WIDTH ? series->count : SPARK_WIDTH;
	AUTO_FREE double *values = xcalloc(series->count, sizeof *values);
	double levels[SPARK_WIDTH], low = INFINITY, high = -INFINITY;
	for (size_t i = 0; i < series->count; i++)
		values[i] = series->items[i].value;
	for (size_t i = 0; i < width; i++) {
		size_t start = i * series->count / width, end = (i + 1) * series->count / width;
		levels[i] = stats_median(values + start, end - start);
		low = fmin(low, levels[i]);
		high = fmax(high, levels[i]);
	}
	double span = fmax(high - low, fabs(high) * LEAST_SPARK_SPAN);
	struct text line = { 0 };
	for (size_t i = 0; i < width; i++)
		text_add(&line, bars[lround(fmin(fmax((levels[i] - low) / span, 0), 1) * 7)]);
	return text_take(&line);
}

static void print_series(const struct history *history, const struct screen *screen)
{
	AUTO_TABLE struct table table = { 0 };
	table_column(&table, "workload", ALIGN_LEFT);
	table_column(&table, "figure", ALIGN_LEFT);
	table_column(&table, "first", ALIGN_RIGHT);
	table_column(&table, "", ALIGN_LEFT);
	table_optional(&table, 1);
	table_column(&table, "last", ALIGN_RIGHT);
	EACH(series, history->series) {
		if (!series->count)
			continue;
		AUTO_FREE char *label = history_series_label(series), *spark = sparkline(series);
		table_row(&table);
		table_cell(&table, STYLE_BOLD, "%s", label);
		table_cell(&table, STYLE_PLAIN, "%s", series->metric);
		table_number(&table, STYLE_PLAIN, series->items->value, series->unit);
		table_cell(&table, STYLE_ACCENT, "%s", spark);
		table_number(&table, STYLE_PLAIN, series->items[series->count - 1].value,
			     series->unit);
	}
	table_print(&table, screen);
}

static char *run_name(const struct history *history, size_t number)
{
	const struct history_run *run = &history->runs.items[number];
	return run->commit ? xstrndup(run->commit, SHORT_HASH) : xstrdup(run->directory);
}

static void print_move(const struct history *history, const struct screen *screen, size_t indent,
		       const struct history_change *change)
{
	const struct history_series *series = &history->series.items[change->series];
	AUTO_FREE char *label = history_series_label(series);
	screen_print(screen, STYLE_PLAIN, "%*s%s %s: %s → %s", (int)indent, "", label,
		     series->metric, units_format(change->before, series->unit).text,
		     units_format(change->after, series->unit).text);
	if (change->before > 0)
		screen_print(screen, STYLE_PLAIN, ", %+.1f%%",
			     100 * (change->after / change->before - 1));
	if (change->high > change->low)
		screen_print(screen, STYLE_DIM, " (%+.1f%% … %+.1f%%)", 100 * (change->low - 1),
			     100 * (change->high - 1));
}

static void print_change(const struct history *history, const struct screen *screen,
			 const struct history_change *change)
{
	const char *direction = history_direction(history, change);
	AUTO_FREE char *at = run_name(history, change->run),
		       *good = run_name(history, change->good),
		       *bad = run_name(history, change->bad);
	AUTO_FREE char *command = history_bisect_command(history, change);
	print_move(history, screen, 0, change);
	screen_print(screen, str_equal(direction, "worse") ? STYLE_BAD : STYLE_GOOD, "  %s",
		     direction);
	screen_end_line(screen);
	if (change->gradual)
		screen_line(screen, STYLE_PLAIN, INDENT,
			    "from %s to %s, with no one step that stands out", good, bad);
	else if (change->run == change->bad)
		screen_line(screen, STYLE_PLAIN, INDENT, "after %s, and by %s", good, at);
	else
		screen_line(screen, STYLE_PLAIN, INDENT, "after %s, and by %s; most likely at %s",
			    good, bad, at);
	if (command)
		screen_line(screen, STYLE_DIM, INDENT, "%s", command);
}

static void print_break(const struct history *history, const struct screen *screen,
			const struct history_break *mark)
{
	AUTO_FREE char *at = run_name(history, mark->run);
	screen_line(screen, STYLE_WARN, 0, "At %s, no commit is blamed (%s): %s", at, mark->cause,
		    mark->detail);
	for (size_t i = 0; i < mark->count && i < SHOWN_AT_BREAK; i++) {
		print_move(history, screen, INDENT, &mark->items[i]);
		screen_end_line(screen);
	}
	if (mark->count > SHOWN_AT_BREAK)
		screen_line(screen, STYLE_DIM, INDENT, "and %zu more; --json has them",
			    mark->count - SHOWN_AT_BREAK);
}

static void print_conclusion(const struct history *history, const struct screen *screen)
{
	size_t changes = history->changes.count, runs = history->runs.count;
	AUTO_TEXT struct text text = { 0 };
	text_addf(&text, "%zu change%s in %zu %s%s", changes, changes == 1 ? "" : "s", runs,
		  history->paired ? "commit" : "run", runs == 1 ? "" : "s");
	if (history->skipped.count)
		text_addf(&text, "; %zu passed over", history->skipped.count);
	if (history->paired)
		text_add(&text, ". A change is one that two paired comparisons both show.");
	else if (runs < FEWEST_RUNS)
		text_addf(&text, ". Only exact counts can show one in fewer than %d runs.",
			  FEWEST_RUNS);
	else
		text_addf(&text, ". Noise alone gives a change in at most %g%% of histories.",
			  100 * HISTORY_ERROR_RATE);
	screen_paragraph(screen, STYLE_BOLD, 0, text.data);
}

void history_print(const struct history *history, const struct screen *screen)
{
	print_series(history, screen);
	screen_end_line(screen);
	EACH(mark, history->breaks)
		print_break(history, screen, mark);
	EACH(change, history->changes)
		print_change(history, screen, change);
	if (history->breaks.count || history->changes.count)
		screen_end_line(screen);
	print_conclusion(history, screen);
}
