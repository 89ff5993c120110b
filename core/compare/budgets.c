#include "core/compare/budgets.h"

#include <math.h>

#include "core/compare/caveats.h"
#include "core/compare/gate.h"
#include "lib/base/text.h"
#include "lib/stats/describe.h"

struct budget {
	struct record *record;
	const char *name;
	double limit;
	bool at_least;
};

/* What a failed workload measured is not its figure. */
static struct budget_result *add_result(const struct budget *budget, const char *unit, double value)
{
	struct budget_result *result = record_add_budget(budget->record, budget->name);
	text_replace(&result->unit, unit ? unit : "");
	result->limit = budget->limit;
	result->at_least = budget->at_least;
	result->value = budget->record->status == RECORD_OK ? value : NAN;
	result->broken = !(budget->at_least ? result->value >= budget->limit
					    : result->value <= budget->limit);
	return result;
}

static double capture_median(const struct record_capture *capture, const char *metric)
{
	struct sample sample = capture_sample(capture, metric);
	AUTO_FREE double *values = sample.values;
	size_t count = 0;
	for (size_t i = 0; i < sample.count; i++)
		if (!isnan(values[i]))
			values[count++] = values[i];
	return capture_has_failed_execution(capture) ? NAN : stats_median(values, count);
}

/* The whole is at least a partial figure and at most an upper bound, so each of those settles a
 * budget only from one side of its limit. */
static void check_lane_metric(const struct budget *budget, const struct record_capture *capture,
			      const struct summary_metric *metric)
{
	struct budget_result *result =
		add_result(budget, metric->unit, capture_median(capture, metric->name));
	bool is_above = result->broken != budget->at_least;
	if (!isnan(result->value) && (is_above ? metric->upper_bound : metric->partial)) {
		result->broken = false;
		result->reason = xstrdup(is_above ? "upper_bound" : "partial");
	}
}

static void check_lanes(const struct budget *budget, const char *run_directory)
{
	AUTO_SIDE struct side side = { .record = budget->record, .directory = run_directory };
	EACH(capture, budget->record->captures) {
		const struct lane_summary *summary = str_starts(budget->name, capture->lane)
							     ? side_summary(&side, capture->lane)
							     : NULL;
		for (size_t i = 0; summary && i < summary->metrics.count; i++) {
			const struct summary_metric *metric = &summary->metrics.items[i];
			if (!metric_is_named(budget->name, capture->lane, NULL, metric->name))
				continue;
			check_lane_metric(budget, capture, metric);
			/* For the workload's own figures, the catalog's loader can warn. */
			if (metric->better == PROFRUN_HIGHER && !budget->at_least)
				caveat_add(&budget->record->caveats, "budget_is_a_ceiling",
					   "Higher is better for %s, but its budget is a ceiling, "
					   "which no regression breaks. Write {at_least: LIMIT}.",
					   budget->name);
		}
	}
}

static void check_timing(const struct budget *budget, const struct timing_figure *timing)
{
	const struct record *record = budget->record;
	struct budget_result *result = add_result(
		budget, timing->unit, metric_list_median(&record->metrics, timing->name));
	if (isnan(result->value) && record->status == RECORD_OK &&
	    !str_equal(timing->name, "tree_memory_bytes") &&
	    caveat_find(&record->caveats, "usage_discarded")) {
		result->broken = false;
		result->reason = xstrdup("usage_discarded");
	}
}

static void check_own_figures(const struct budget *budget)
{
	EACH(row, budget->record->benchmarks)
		EACH(figure, row->metrics)
			if (metric_is_named(budget->name, NULL, row->name, figure->name))
				add_result(budget, figure->unit, figure->median)->benchmark =
					xstrdup(row->name);
}

void budgets_check(struct record *record, const char *run_directory, const char *name, double limit,
		   bool at_least)
{
	const struct budget budget = { record, name, limit, at_least };
	const struct timing_figure *timing = timing_figure_named(name);
	size_t before = record->budgets.count;
	if (timing)
		check_timing(&budget, timing);
	check_lanes(&budget, run_directory);
	check_own_figures(&budget);
	if (record->budgets.count > before)
		return;
	add_result(&budget,
		   str_ends(name, "bytes") ? "bytes"
		   : str_ends(name, "_ns") ? "ns"
					   : "",
		   NAN);
	caveats_of_unknown_metric(record, name, &record->caveats);
}
