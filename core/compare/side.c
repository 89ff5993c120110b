#include "core/compare/side.h"

#include "core/record/stored_run.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/proc/program.h"

void side_free(struct side *side)
{
	EACH(read, side->summaries)
		lane_summary_free(read->summary);
	free(side->summaries.items);
}

const struct lane_summary *side_summary(struct side *side, const char *lane)
{
	const struct record_capture *capture = record_find_capture(side->record, lane);
	if (!capture_is_usable(capture))
		return NULL;
	EACH(read, side->summaries)
		if (read->capture == capture)
			return read->summary;
	struct lane_summary *summary = stored_lane_summary(side->directory, capture, NULL);
	*ARRAY_ADD(side->summaries.items, side->summaries.count) =
		(struct side_summary){ capture, summary };
	return summary;
}

/* It is not exact, although the profile's column of its name is. For a heap's peak, that the count
 * of allocations is exact says the same. */
static bool was_withdrawn(const struct lane_summary *summary, const struct summary_metric *metric)
{
	if (metric->exact || metric->gated || metric->better == PROFRUN_NEUTRAL)
		return false;
	const struct summary_metric *allocations = summary_find_metric(summary, "allocations");
	if (str_equal(metric->name, "peak_bytes") && allocations && allocations->exact &&
	    !allocations->gated)
		return true;
	EACH(profile, summary->profiles)
		EACH(column, profile->columns)
			if (column->exact && !column->gated &&
			    str_equal(column->name, metric->name))
				return true;
	return false;
}

/* A lane that does not use `gated`, as none in a run of version 0.1 does, shows threads only by a
 * caveat, or by withdrawing the one count that they move most: the peak. */
static bool shows_threads(const struct lane_summary *summary)
{
	size_t withdrawn = 0;
	EACH(metric, summary->metrics)
		withdrawn += was_withdrawn(summary, metric);
	return withdrawn == 1 || caveat_find(&summary->caveats, "counts_may_vary");
}

bool summary_gates(const struct lane_summary *summary, const struct summary_metric *metric)
{
	return metric->better != PROFRUN_NEUTRAL &&
	       (metric->gated || metric->exact ||
		(was_withdrawn(summary, metric) && shows_threads(summary)));
}

/* It was a server, or it kept more than one CPU busy. */
static bool ran_concurrently(const struct execution_list *executions)
{
	const double tick_ns = 1e7;
	EACH(execution, *executions)
		if (execution->stopped ||
		    execution->user_ns + execution->system_ns > 1.1 * execution->wall_ns + tick_ns)
			return true;
	return false;
}

/* A lane's own execution tells less than a plain one, as its tool may run beside the workload. */
static bool shows_concurrency(struct side *side, const char *lane)
{
	const struct record *record = side->record;
	const struct execution_list *executions =
		record->executions.count ? &record->executions
					 : &record_find_capture(record, lane)->executions;
	if (record->load || ran_concurrently(executions))
		return true;
	EACH(capture, record->captures) {
		const struct lane_summary *summary = side_summary(side, capture->lane);
		if (caveat_find(&capture->caveats, "counts_may_vary") ||
		    (summary && shows_threads(summary)))
			return true;
	}
	return false;
}

/* A lane that sets both flags has looked at this execution. One that sets only `exact` says so of
 * any program, and is believed unless the record shows threads or a server. */
bool side_count_repeats(struct side *side, const char *lane, const struct summary_metric *metric)
{
	return metric->exact &&
	       !strlist_contains(&record_find_capture(side->record, lane)->unrepeated,
				 metric->name) &&
	       (metric->gated || !shows_concurrency(side, lane));
}

bool side_runs_several_programs(struct side *side, const char *lane)
{
	const struct record *record = side->record;
	const struct lane_summary *summary = side_summary(side, lane);
	const struct summary_metric *processes = summary_find_metric(summary, "processes");
	for (size_t i = 0; summary && i < summary->tables.count; i++)
		if (str_equal(summary->tables.items[i].name, "processes"))
			return true;
	return (processes && processes->value > 1) ||
	       (record->argv.count && program_is_launcher(path_base(record->argv.items[0])));
}

bool capture_is_usable(const struct record_capture *capture)
{
	return capture && capture->state == CAPTURE_SUMMARY_WRITTEN;
}

bool capture_has_failed_execution(const struct record_capture *capture)
{
	for (size_t i = 0; capture && i < capture->executions.count; i++)
		if (capture->executions.items[i].failed)
			return true;
	return false;
}

struct sample sample_copy(const struct number_list *values)
{
	size_t count = values ? values->count : 0;
	struct sample sample = { xcalloc(count + 1, sizeof *sample.values), count };
	for (size_t i = 0; i < count; i++)
		sample.values[i] = values->items[i];
	return sample;
}

bool capture_repeats(const struct record_capture *capture, const char *metric)
{
	const struct number_list *runs = number_list_map_find(&capture->metric_runs, metric);
	return !strlist_contains(&capture->unrepeated, metric) &&
	       (!runs || sample_repeats((struct sample){ runs->items, runs->count }));
}

struct sample capture_sample(const struct record_capture *capture, const char *metric)
{
	if (!capture_is_usable(capture))
		return sample_copy(NULL);
	if (capture->metric_runs.count)
		return sample_copy(number_list_map_find(&capture->metric_runs, metric));
	double only = number_map_get(&capture->metrics, metric);
	return sample_copy(&(struct number_list){ &only, 1 });
}
