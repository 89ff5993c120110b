/* The figures of the whole trace. */

#include "lib/base/list.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/heap/evidence.h"
#include "plugins/memory/report/results.h"

struct metrics {
	profrun_job *job;

	struct strlist given;
};

/* The core refuses a metric that is given twice, as a damaged trace might. */
static void put(struct metrics *metrics, const char *name, uint64_t value, const char *unit,
		uint32_t better)
{
	if (strlist_contains(&metrics->given, name) || metrics->given.count == 1000)
		return;
	strlist_add(&metrics->given, name);
	metrics->job->metric(metrics->job, name, (double)value, unit, better);
}

static void put_summary_row(struct metrics *metrics, const struct report *report)
{
	const struct findings *findings = report->findings;
	const struct figures *totals = &findings->totals[CLASS_MALLOC];
	/* The four common metrics already judge what these would, fewer frees is no gain, and
	 * anomalies have a caveat. */
	uint32_t exact = results_count_flags(metrics->job, findings);
	/* Fewer allocations can make more of them temporary, so this one judges nothing. */
	put(metrics, "temporary_allocations", totals->temporary_allocations, "count", exact);
	put(metrics, "frees", totals->frees, "count", exact);
	put(metrics, "names", report->names, "count", exact);
	put(metrics, "completed_lifetimes", totals->completed_lifetimes, "count", exact);
	put(metrics, "lifetime_samples", totals->lifetimes.samples, "count", exact);
	size_t known = results_known_columns(findings);
	if (known != HEAP_PEAK && !results_events_lost(findings))
		put(metrics, "right_censored_allocations", totals->live_blocks, "count", exact);
	if (known > HEAP_PEAK) {
		put(metrics, "live_bytes", totals->live_bytes, "bytes", exact);
		put(metrics, "high_water_live_bytes", totals->high_water_bytes, "bytes", exact);
	}
	if (known > HEAP_PEAK && results_have_times(findings))
		put(metrics, "high_water_time_ns", totals->high_water_ns, "ns", PROFRUN_NEUTRAL);
	if (known > HEAP_ALLOCATED)
		put(metrics, "freed_bytes", totals->freed_bytes, "bytes", exact);
	for (size_t i = 0; i < ANOMALY_COUNT; i++)
		put(metrics, report_anomaly_names[i], totals->anomalies[i], "count", exact);
	if (results_have_times(findings))
		put(metrics, "duration_ns", findings_age_ns(findings, findings->start_ns), "ns",
		    PROFRUN_NEUTRAL);
	put(metrics, "event_count", findings->integrity.events, "count", PROFRUN_NEUTRAL);
}

static void put_common(struct metrics *metrics, const struct findings *findings,
		       enum heap_class class)
{
	const struct figures *totals = &findings->totals[class];
	const uint64_t values[] = { [HEAP_ALLOCATIONS] = totals->allocations,
				    [HEAP_ALLOCATED] = totals->allocated_bytes,
				    [HEAP_PEAK] = findings->levels[class].peak_bytes,
				    [HEAP_LEAKED] = totals->live_bytes };
	for (size_t i = 0; i < results_known_columns(findings); i++) {
		AUTO_FREE char *name = xasprintf("%s%s", class == CLASS_MARKED ? "marked_" : "",
						 heap_columns[i].name);
		put(metrics, name, values[i], heap_columns[i].unit,
		    results_better(metrics->job, findings, i));
		if (class == CLASS_MALLOC)
			metrics->job->headline(metrics->job, name);
		if (class == CLASS_MALLOC && findings->sample_bytes)
			results_write_interval(metrics->job, findings, i, (double)values[i]);
	}
}

void results_write_metrics(const struct results *results)
{
	const struct findings *findings = results->findings;
	struct metrics metrics = { .job = results->job };
	/* Most of it is usually still in use, and only lost_bytes is what people mean by a leak. */
	results->job->title(results->job, "leaked_bytes", "live at exit");
	if (findings->sample_bytes)
		results->job->finding(results->job,
				      "these are estimates, from about one allocation in every %s",
				      units_format((double)findings->sample_bytes, "bytes").text);
	put_common(&metrics, findings, CLASS_MALLOC);
	if (!findings->sample_bytes)
		put_summary_row(&metrics, results->report);
	put(&metrics, "processes", findings->processes, "count", PROFRUN_NEUTRAL);
	if (findings->totals[CLASS_MARKED].allocations)
		put_common(&metrics, findings, CLASS_MARKED);
	VECTOR_EACH(figure, findings->tracer_figures) {
		const char *name = findings_text(findings, figure->name);
		if (str_ends(name, "_stacks"))
			put(&metrics, name, figure->count, "count", PROFRUN_NEUTRAL);
	}
	strlist_free(&metrics.given);
}
