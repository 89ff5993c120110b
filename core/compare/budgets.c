#include "core/compare/budgets.h"

#include <math.h>

#include "core/compare/objections.h"
#include "core/compare/pairing.h"
#include "lib/base/text.h"
#include "lib/stats/describe.h"

/* What a failed workload measured is not its figure. */
static json_object *add_budget(json_object *record, const char *name, const char *unit,
			       double limit, double value)
{
	json_object *budget = json_object_new_object();
	value = record_is_ok(record) ? value : NAN;
	json_set_string(budget, "metric", name);
	json_set_string(budget, "unit", unit);
	json_set_number(budget, "limit", limit);
	json_set_number(budget, "value", value);
	json_set_bool(budget, "broken", !(value <= limit));
	json_push(json_ensure_array(record, "budgets"), budget);
	return budget;
}

static double capture_median(const json_object *capture, const char *metric)
{
	struct sample sample = capture_sample(capture, metric);
	AUTO_FREE double *values = sample.values;
	size_t count = 0;
	for (size_t i = 0; i < sample.count; i++)
		if (!isnan(values[i]))
			values[count++] = values[i];
	return capture_has_failed_execution(capture) ? NAN : stats_median(values, count);
}

static void check_lanes(json_object *record, const char *run_directory, const char *name,
			double limit)
{
	struct side side = { .record = record, .directory = run_directory };
	JSON_EACH(capture, json_get(record, "captures")) {
		const char *lane = json_get_string_or(capture, "kind", "");
		if (!str_starts(name, lane))
			continue;
		JSON_EACH_MEMBER(metric, json_get(side_summary(&side, lane), "metrics"))
			if (metric_is_named(name, lane, NULL, JSON_KEY(metric)))
				add_budget(record, name,
					   json_get_string_or(JSON_VALUE(metric), "unit", ""),
					   limit, capture_median(capture, JSON_KEY(metric)));
	}
	json_object_put(side.summaries);
}

static void check_benchmarks(json_object *record, const char *name, double limit)
{
	JSON_EACH(row, json_get(json_get(record, "benchmarks"), "rows")) {
		const char *benchmark = json_get_string_or(row, "name", "");
		JSON_EACH_MEMBER(metric, json_get(row, "metrics")) {
			if (!metric_is_named(name, NULL, benchmark, JSON_KEY(metric)))
				continue;
			json_object *figure = JSON_VALUE(metric);
			json_object *budget =
				add_budget(record, name, json_get_string_or(figure, "unit", ""),
					   limit, json_get_number(figure, "median"));
			json_set_string(budget, "benchmark", benchmark);
		}
	}
}

void budgets_check(json_object *record, const char *run_directory, const char *name, double limit)
{
	size_t before = json_length(json_get(record, "budgets"));
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++)
		if (str_equal(name, timing_figures[i].name))
			add_budget(record, name, timing_figures[i].unit, limit,
				   json_get_number(json_get(json_get(record, "metrics"), name),
						   "median"));
	check_lanes(record, run_directory, name, limit);
	check_benchmarks(record, name, limit);
	const char *likely_unit = str_ends(name, "bytes") ? "bytes"
				  : str_ends(name, "_ns") ? "ns"
							  : "";
	if (json_length(json_get(record, "budgets")) > before)
		return;
	add_budget(record, name, likely_unit, limit, NAN);
	objections_to_metric(record, name, record);
}
