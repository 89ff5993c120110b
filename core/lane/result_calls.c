/* The host calls of summarize that give metrics, tables, series and profiles. */
#include <math.h>
#include <string.h>

#include "core/lane/host_calls.h"
#include "core/lane/profile_builder.h"
#include "core/lane/results.h"

enum { METRIC_LIMIT = 10000, HEADLINE_LIMIT = 1000, COLUMN_LIMIT = 64, FINDING_LIMIT = 10 };

static struct summary_column describe(const struct results *results, const char *name,
				      const char *unit, uint32_t better)
{
	if (better_direction(better) > PROFRUN_HIGHER)
		MISUSE("gave '%s' the direction %u, which is no profrun_better", name, better);
	/* How far a program gets before stop_after ends it depends on the host. */
	if (results->was_stopped && better & PROFRUN_EXACT)
		better = (better & ~(uint32_t)PROFRUN_EXACT) | PROFRUN_GATED;
	return (struct summary_column){ .name = xstrdup(name),
					.unit = xstrdup(unit),
					.better = better_direction(better),
					.exact = better & PROFRUN_EXACT,
					.gated = better & PROFRUN_GATED,
					.partial = better & PROFRUN_PARTIAL,
					.upper_bound = better & PROFRUN_UPPER_BOUND };
}

static void host_metric(profrun_job *calls, const char *name, double value, const char *unit,
			uint32_t better)
{
	struct results *results = results_for(calls, "metric", name);
	if (intern_add(&results->metric_numbers, name, strlen(name)) < results->metric_count)
		MISUSE("gave the metric '%s' twice", name);
	if (results->metric_count == METRIC_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d metrics", METRIC_LIMIT);
	results_charge(results, 4, unit);
	struct summary_column meaning = describe(results, name, unit ? unit : "", better);
	*ARRAY_ADD(results->metrics, results->metric_count) =
		(struct summary_metric){ .name = meaning.name,
					 .value = value,
					 .low = NAN,
					 .high = NAN,
					 .unit = meaning.unit,
					 .better = meaning.better,
					 .exact = meaning.exact,
					 .gated = meaning.gated,
					 .partial = meaning.partial,
					 .upper_bound = meaning.upper_bound };
}

static void host_interval(profrun_job *calls, const char *name, double low, double high)
{
	struct results *results = results_for(calls, "interval", name);
	uint32_t number = intern_add(&results->metric_numbers, name, strlen(name));
	if (number == results->metric_count)
		MISUSE("called interval() for '%s' before it gave that metric", name);
	if (low > high)
		MISUSE("gave '%s' an interval whose low end is above its high end", name);
	if (isfinite(low) && isfinite(high)) {
		results->metrics[number].low = low;
		results->metrics[number].high = high;
	}
}

static void add_columns(profrun_set *set, const struct profrun_column *columns)
{
	if (!columns || !columns[0].name)
		MISUSE("gave the %s '%s' no columns",
		       set->shape == SHAPE_TABLE ? "table" : "profile", set->name);
	for (const struct profrun_column *column = columns; column->name; column++) {
		if (set->columns.count == COLUMN_LIMIT)
			MISUSE("gave '%s' over %d columns; end them with a NULL name", set->name,
			       COLUMN_LIMIT);
		if (!column->unit && set->shape == SHAPE_PROFILE)
			MISUSE("gave the profile '%s' a column with no unit", set->name);
		results_charge(set->results, 2, column->name);
		results_charge(set->results, 2, column->unit);
		*ARRAY_ADD(set->columns.items, set->columns.count) =
			describe(set->results, column->name, column->unit, column->better);
	}
}

static void check_width(const profrun_set *set, const void *values, size_t count, const char *call)
{
	if (!values || count != set->columns.count)
		MISUSE("called %s() with %zu values, but '%s' has %zu columns", call,
		       values ? count : 0, set->name, set->columns.count);
}

static profrun_set *host_table(profrun_job *calls, const char *name,
			       const struct profrun_column *columns)
{
	profrun_set *set = results_add_set(calls, SHAPE_TABLE, name);
	add_columns(set, columns);
	return set;
}

static void host_row(profrun_set *set, const struct profrun_cell *cells, size_t count)
{
	results_check_shape(set, SHAPE_TABLE, "row");
	check_width(set, cells, count, "row");
	struct summary_row *row = ARRAY_ADD(set->table.rows.items, set->table.rows.count);
	*row = (struct summary_row){ xcalloc(count, sizeof *row->items), count };
	for (size_t i = 0; i < count; i++) {
		bool is_text = !set->columns.items[i].unit;
		results_charge(set->results, 1, is_text ? cells[i].text : NULL);
		row->items[i] =
			is_text ? (struct summary_cell){ xstrdup(cells[i].text), NAN }
				: (struct summary_cell){ NULL, cells[i].number, cells[i].whole };
	}
}

static profrun_set *host_series(profrun_job *calls, const char *name, const char *x_unit,
				const char *y_unit)
{
	profrun_set *set = results_add_set(calls, SHAPE_SERIES, name);
	results_charge(set->results, 1, x_unit);
	results_charge(set->results, 1, y_unit);
	set->series.x_unit = xstrdup(x_unit ? x_unit : "");
	set->series.y_unit = xstrdup(y_unit ? y_unit : "");
	return set;
}

static void host_axes(profrun_set *set, const char *x_name, const char *y_name)
{
	results_check_shape(set, SHAPE_SERIES, "axes");
	results_charge(set->results, 1, x_name);
	results_charge(set->results, 1, y_name);
	if (x_name)
		text_replace(&set->series.x_name, x_name);
	if (y_name)
		text_replace(&set->series.y_name, y_name);
}

static void host_point(profrun_set *set, const char *name, double x, double y, double low,
		       double high)
{
	results_check_shape(set, SHAPE_SERIES, "point");
	job_need(name, "point", "curve");
	results_charge(set->results, 4, NULL);
	if (!isfinite(x) || !isfinite(y))
		return;
	struct summary_series *series = &set->series;
	uint32_t number = intern_add(&set->curve_numbers, name, strlen(name));
	if (number == series->curves.count) {
		results_charge(set->results, 0, name);
		ARRAY_ADD(series->curves.items, series->curves.count)->name = xstrdup(name);
	}
	struct summary_curve *curve = &series->curves.items[number];
	*ARRAY_ADD(curve->points.items, curve->points.count) =
		(struct summary_point){ x, y, low, high };
}

static profrun_set *host_profile(profrun_job *calls, const char *name,
				 const struct profrun_column *columns)
{
	profrun_set *set = results_add_set(calls, SHAPE_PROFILE, name);
	add_columns(set, columns);
	set->profile = profile_builder_new(((struct job *)calls)->frames, set->columns.count);
	return set;
}

static void host_label(profrun_set *set, const char *key, const char *value)
{
	results_check_shape(set, SHAPE_PROFILE, "label");
	job_need(key, "label", "key");
	profile_builder_label(set->profile, key, value);
}

static void host_sample(profrun_set *set, const struct profrun_frame *stack, size_t depth,
			const int64_t *values, size_t count)
{
	results_check_shape(set, SHAPE_PROFILE, "sample");
	check_width(set, values, count, "sample");
	results_check_stack(stack, depth, "sample");
	results_charge_stacks(set->results,
			      profile_builder_add(set->profile, stack, depth, values));
}

static void host_headline(profrun_job *calls, const char *name)
{
	struct results *results = results_for(calls, "headline", name);
	if (results->headline.count == HEADLINE_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d headlines", HEADLINE_LIMIT);
	if (!strlist_contains(&results->headline, name))
		strlist_add(&results->headline, name);
}

PRINTF_LIKE(2) static void host_finding(profrun_job *calls, const char *format, ...)
{
	struct results *results = results_for(calls, "finding", "finding");
	if (!format)
		MISUSE("gave a finding with no text");
	if (results->findings.count == FINDING_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d findings", FINDING_LIMIT);
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	results_charge(results, 1, text);
	strlist_add_owned(&results->findings, text);
}

static void host_title(profrun_job *calls, const char *column, const char *words)
{
	struct results *results = results_for(calls, "title", column);
	if (!words)
		MISUSE("gave the column '%s' a title with no words", column);
	if (results->titles.count == HEADLINE_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d titles", HEADLINE_LIMIT);
	results_charge(results, 1, words);
	pairs_set(&results->titles, column, words);
}

void result_add_calls(profrun_job *calls)
{
	calls->metric = host_metric;
	calls->interval = host_interval;
	calls->table = host_table;
	calls->row = host_row;
	calls->series = host_series;
	calls->point = host_point;
	calls->profile = host_profile;
	calls->label = host_label;
	calls->sample = host_sample;
	calls->headline = host_headline;
	calls->axes = host_axes;
	calls->finding = host_finding;
	calls->title = host_title;
}
