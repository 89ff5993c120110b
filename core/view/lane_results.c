#include "core/view/lane_results.h"

#include <math.h>

#include "lib/stats/describe.h"

enum { DEFAULT_METRIC_COUNT = 4 };

/* An interval that the lane gave is of one run, so it goes if the value is no longer that run's. */
static void take_medians(struct lane_summary *summary, const struct record_capture *capture)
{
	EACH(metric, summary->metrics) {
		const struct number_list *runs =
			number_list_map_find(&capture->metric_runs, metric->name);
		if (!runs)
			continue;
		AUTO_FREE double *known = xcalloc(runs->count + 1, sizeof *known);
		size_t count = 0;
		EACH(value, *runs)
			if (!isnan(*value))
				known[count++] = *value;
		double median = count ? stats_median(known, count) : metric->value;
		if (median != metric->value)
			metric->low = metric->high = NAN;
		metric->value = median;
	}
}

struct lane_summary *lane_results_read(const char *run_directory,
				       const struct record_capture *capture, struct error *error)
{
	struct lane_summary *summary = stored_lane_summary(run_directory, capture, error);
	if (summary)
		take_medians(summary, capture);
	return summary;
}

struct lane_summary *lane_results_stand_in(const struct record_capture *capture)
{
	struct lane_summary *summary = lane_summary_new();
	EACH(metric, capture->metrics)
		*ARRAY_ADD(summary->metrics.items, summary->metrics.count) =
			(struct summary_metric){ .name = xstrdup(metric->name),
						 .value = metric->value,
						 .low = NAN,
						 .high = NAN,
						 .unit = xstrdup("") };
	take_medians(summary, capture);
	return summary;
}

size_t lane_run_count(const struct record_capture *capture)
{
	size_t most = 1;
	EACH(metric, capture->metric_runs)
		most = metric->values.count > most ? metric->values.count : most;
	return most;
}

bool headline_has_table(const struct lane_summary *summary, const struct summary_table *table)
{
	if (summary->headline.count)
		return strlist_contains(&summary->headline, table->name);
	return !summary->profiles.count && table == summary->tables.items;
}

bool headline_has_profile(const struct lane_summary *summary, const struct summary_profile *profile)
{
	if (summary->headline.count)
		return strlist_contains(&summary->headline, profile->name);
	return profile == summary->profiles.items;
}

const struct summary_metric **headline_metrics(const struct lane_summary *summary)
{
	const struct summary_metric **chosen = xcalloc(summary->metrics.count + 1, sizeof *chosen);
	size_t count = 0;
	EACH(name, summary->headline) {
		const struct summary_metric *metric = summary_find_metric(summary, *name);
		size_t at = 0;
		while (at < count && chosen[at] != metric)
			at++;
		if (metric && at == count)
			chosen[count++] = metric;
	}
	EACH(metric, summary->metrics)
		if (!summary->headline.count && count < DEFAULT_METRIC_COUNT)
			chosen[count++] = metric;
	return chosen;
}

struct human metric_figure(const struct summary_metric *metric)
{
	struct human shown;
	snprintf(shown.text, sizeof shown.text, "%s%.44s%s", metric->upper_bound ? "at most " : "",
		 units_format(metric->value, metric->unit).text,
		 metric->partial ? " (partial)" : "");
	return shown;
}

const char *column_remark(bool partial, bool upper_bound)
{
	return partial ? " (partial)" : upper_bound ? " (at most)" : "";
}
