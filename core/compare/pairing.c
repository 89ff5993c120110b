#include "core/compare/pairing.h"

#include <math.h>
#include <string.h>

#include "core/compare/checkpoints.h"
#include "core/compare/gate.h"
#include "core/compare/harness.h"
#include "lib/base/text.h"

/* The kernel divides CPU time between user and system by sampling, at 100 Hz or more. */
#define CPU_TICK_NS 1e7

struct pairing pairing_of_variants(const struct record *baseline, const struct record *candidate,
				   const char *run_directory)
{
	return (struct pairing){
		.baseline = { baseline, baseline->variant ? baseline->variant : "", run_directory },
		.candidate = { candidate, candidate->variant ? candidate->variant : "",
			       run_directory },
		.gate = candidate->gate,
		.paired = true,
	};
}

void pairing_free(struct pairing *pairing)
{
	side_free(&pairing->baseline);
	side_free(&pairing->candidate);
}

bool pairing_succeeded(const struct pairing *pairing)
{
	return pairing->baseline.record->status == RECORD_OK &&
	       pairing->candidate.record->status == RECORD_OK;
}

void pairing_list_lanes(const struct pairing *pairing, struct strlist *lanes)
{
	const struct record *records[] = { pairing->candidate.record, pairing->baseline.record };
	for (size_t i = 0; i < COUNT_OF(records); i++)
		EACH(capture, records[i]->captures)
			if (!strlist_contains(lanes, capture->lane))
				strlist_add(lanes, capture->lane);
}

/* `row.gated` says whether it is gated by default. Takes over the samples. */
static void add_row(const struct pairing *pairing, struct verdict_rows *rows,
		    struct verdict_row row, struct sample baseline, struct sample candidate)
{
	row.paired = pairing->paired;
	row.trusts_unpaired = pairing->trusts_unpaired;
	gate_apply(pairing->gate, pairing->candidate.record, &row);
	/* The user who gates a figure that is no time wants it judged, paired or not. */
	if (row.gated && (row.lane ? !str_equal(row.unit, "ns") : str_equal(row.unit, "bytes")))
		row.follows_host = false;
	if (!row.paired && !row.trusts_unpaired && row.follows_host)
		row.gated = false;
	if (!pairing_succeeded(pairing))
		row.doubt = DOUBT_FAILED;
	verdict_measure(&row, baseline, candidate);
	free(baseline.values);
	free(candidate.values);
	bool is_empty = row.doubt == DOUBT_NOT_MEASURED ||
			(row.doubt == DOUBT_FAILED && !str_equal(row.metric, "wall_ns")) ||
			(row.doubt != DOUBT_FAILED && !row.baseline_runs && !row.candidate_runs);
	if (row.gated || !is_empty)
		*ARRAY_ADD(rows->items, rows->count) = row;
}

static struct sample timing_sample(const struct record *record, const struct timing_figure *figure)
{
	const struct execution_list *executions = &record->executions;
	struct sample sample = { xcalloc(executions->count + 1, sizeof *sample.values) };
	bool has_value = false;
	EACH(execution, *executions) {
		double value = execution->failed ? NAN : execution_figure(execution, figure);
		sample.values[sample.count++] = value;
		has_value |= !isnan(value);
	}
	/* It may have been measured once, apart from the timed executions. */
	if (!has_value)
		sample.values[0] = metric_list_median(&record->metrics, figure->name);
	sample.count += !sample.count;
	return sample;
}

static double timed_share(const struct pairing *pairing)
{
	double share = pairing->candidate.record->acquisition.error_share;
	return pairing->paired && share > 0 && share < 1 ? share : 1;
}

/* Since Linux 6.2, each CPU counts resident pages in batches, for files and for anonymous memory.
 */
static double resident_step(const struct pairing *pairing)
{
	double batch = fmax(32, 2 * (double)pairing->cpu_count);
	return 2 * batch * (double)sysconf(_SC_PAGESIZE);
}

static bool was_stopped(const struct record *record)
{
	return record->executions.count && record->executions.items[0].stopped && !record->load;
}

static void add_timing(struct pairing *pairing, struct verdict_rows *rows)
{
	const struct record *before = pairing->baseline.record, *after = pairing->candidate.record;
	if (!before->executions.count && !after->executions.count && pairing_succeeded(pairing))
		return;
	bool self_timed = harness_is_self_timed(before, after);
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++) {
		const struct timing_figure *figure = &timing_figures[i];
		bool is_wall = i == 0, is_time = str_equal(figure->unit, "ns");
		struct verdict_row row = {
			.metric = figure->name,
			.unit = figure->unit,
			.better = PROFRUN_LOWER,
			.gated = is_wall,
			.follows_host = true,
			.resolution = is_time && !is_wall ? CPU_TICK_NS : 0,
			.step = is_time ? 0 : resident_step(pairing),
			.share = timed_share(pairing),
		};
		if (is_wall && was_stopped(before) && was_stopped(after))
			row.doubt = DOUBT_STOPPED;
		else if (is_time && self_timed)
			row.doubt = DOUBT_SELF_TIMED;
		add_row(pairing, rows, row, timing_sample(before, figure),
			timing_sample(after, figure));
	}
}

/* The sides mostly list their rows in one order, and there may be thousands. */
static const struct record_benchmark *find_twin(const struct record *other,
						const struct record_benchmark *row, size_t place)
{
	const struct record_benchmarks *rows = &other->benchmarks;
	return place < rows->count && str_equal(rows->items[place].name, row->name)
		       ? &rows->items[place]
		       : record_find_benchmark(other, row->name);
}

static void add_own_figure(struct pairing *pairing, struct verdict_rows *rows, const char *name,
			   const struct record_metric *before, const struct record_metric *after)
{
	const struct record_metric *figure = after ? after : before;
	struct verdict_row row = {
		.benchmark = name,
		.metric = figure->name,
		.unit = figure->unit ? figure->unit : "",
		.better = figure->better,
		.gated = figure->better != PROFRUN_NEUTRAL,
		.follows_host = true,
		.share = timed_share(pairing),
	};
	add_row(pairing, rows, row, sample_copy(before ? &before->values : NULL),
		sample_copy(after ? &after->values : NULL));
}

/* A figure that is new in the candidate has nothing to be worse than, and gets no row. */
static void add_own_figures(struct pairing *pairing, struct verdict_rows *rows)
{
	const struct record_benchmarks *listed = &pairing->baseline.record->benchmarks;
	EACH(row, *listed) {
		const struct record_benchmark *twin =
			find_twin(pairing->candidate.record, row, (size_t)(row - listed->items));
		EACH(figure, row->metrics)
			add_own_figure(pairing, rows, row->name, figure,
				       twin ? metric_list_find(&twin->metrics, figure->name)
					    : NULL);
	}
}

void pairing_add_timed(struct pairing *pairing, struct verdict_rows *rows)
{
	add_timing(pairing, rows);
	add_own_figures(pairing, rows);
}

/* Adds what one side says of a metric to its row. */
static void consult(struct side *side, struct verdict_row *row)
{
	const struct lane_summary *summary = side_summary(side, row->lane);
	const struct summary_metric *metric = summary_find_metric(summary, row->metric);
	if (!metric)
		return;
	bool is_count = summary_gates(summary, metric) || metric->exact;
	row->gated |= summary_gates(summary, metric);
	row->exact &= side_count_repeats(side, row->lane, metric);
	row->follows_host &= !is_count || (!metric->exact && str_equal(metric->unit, "ns"));
	if (row->doubt)
		return;
	/* A lane that has lost events may take the direction off its figures. */
	if (metric->partial || metric->better != row->better)
		row->doubt = DOUBT_PARTIAL;
	else if (metric->upper_bound)
		row->doubt = DOUBT_UPPER_BOUND;
}

/* In version 0.1, which had no `gated`, lanes counted shells and children in another way. */
static bool was_recounted(struct pairing *pairing, const struct verdict_row *row)
{
	const struct summary_metric *before =
		summary_find_metric(side_summary(&pairing->baseline, row->lane), row->metric);
	const struct summary_metric *after =
		summary_find_metric(side_summary(&pairing->candidate, row->lane), row->metric);
	return !pairing->paired && before && after && before->gated != after->gated &&
	       before->value != after->value &&
	       side_runs_several_programs(after->gated ? &pairing->candidate : &pairing->baseline,
					  row->lane);
}

static size_t count_lanes(const struct pairing *pairing)
{
	return pairing->lane_count ? pairing->lane_count
				   : pairing->candidate.record->captures.count;
}

static void add_lane_metric(struct pairing *pairing, struct verdict_rows *rows,
			    struct verdict_row row, const struct summary_metric *metric)
{
	struct sample before = capture_sample(
		record_find_capture(pairing->baseline.record, row.lane), metric->name);
	struct sample after = capture_sample(
		record_find_capture(pairing->candidate.record, row.lane), metric->name);
	row.metric = metric->name;
	row.unit = metric->unit;
	row.better = metric->better;
	row.share = pairing->paired ? checkpoint_lane_share((int64_t)after.count) : 1;
	consult(&pairing->baseline, &row);
	consult(&pairing->candidate, &row);
	if (!row.doubt && was_recounted(pairing, &row))
		row.doubt = DOUBT_PARTIAL;
	const struct lane_summary *earlier = side_summary(&pairing->baseline, row.lane);
	if (earlier && !summary_find_metric(earlier, row.metric))
		row.gated = false; /* it is new in the candidate */
	add_row(pairing, rows, row, before, after);
}

void pairing_add_lane(struct pairing *pairing, const char *lane, struct verdict_rows *rows)
{
	const struct record *before = pairing->baseline.record, *after = pairing->candidate.record;
	const struct lane_summary *earlier = side_summary(&pairing->baseline, lane);
	const struct lane_summary *later = side_summary(&pairing->candidate, lane);
	struct verdict_row row = { .lane = lane,
				   .exact = true,
				   .follows_host = true,
				   .lane_count = count_lanes(pairing) };
	if (capture_has_failed_execution(record_find_capture(before, lane)) ||
	    capture_has_failed_execution(record_find_capture(after, lane)))
		row.doubt = DOUBT_FAILED;
	else if (harness_is_self_timed(before, after))
		row.doubt = DOUBT_SELF_TIMED;
	for (size_t i = 0; later && i < later->metrics.count; i++)
		add_lane_metric(pairing, rows, row, &later->metrics.items[i]);
	for (size_t i = 0; earlier && i < earlier->metrics.count; i++)
		if (!summary_find_metric(later, earlier->metrics.items[i].name))
			add_lane_metric(pairing, rows, row, &earlier->metrics.items[i]);
}

/* For a name in the gate that no row has. */
static void add_unmet_gate(struct pairing *pairing, const char *name, struct verdict_rows *rows)
{
	const struct record *record = pairing->candidate.record;
	const struct timing_figure *timing = timing_figure_named(name);
	/* One catalog serves paired runs and runs of lanes alone, whose times would not be gated.
	 */
	struct verdict_row row = {
		.metric = name,
		.unit = "",
		.share = 1,
		.follows_host = timing ? str_equal(timing->unit, "ns")
				       : !record->executions.count && !strchr(name, '.'),
	};
	EACH(capture, record->captures) {
		if (str_starts(name, capture->lane) && name[strlen(capture->lane)] == '.') {
			row.lane = capture->lane;
			row.metric = name + strlen(capture->lane) + 1;
		}
		if (!timing && !isnan(number_map_get(&capture->metrics, name)))
			row.follows_host = false; /* only its lane was left out */
	}
	add_row(pairing, rows, row, sample_copy(NULL), sample_copy(NULL));
}

struct verdict_rows pairing_own_rows(const struct pairing *pairing, struct verdict_rows all)
{
	size_t count = pairing->end_row - pairing->first_row;
	return (struct verdict_rows){ count ? all.items + pairing->first_row : NULL, count };
}

void pairing_add_all(struct pairing *pairing, struct verdict_rows *rows)
{
	const struct record *candidate = pairing->candidate.record;
	pairing->first_row = rows->count;
	pairing_add_timed(pairing, rows);
	EACH(capture, candidate->captures)
		pairing_add_lane(pairing, capture->lane, rows);
	EACH(capture, pairing->baseline.record->captures)
		if (!record_find_capture(candidate, capture->lane))
			pairing_add_lane(pairing, capture->lane, rows);
	pairing->end_row = rows->count;
	if (!pairing->gate) {
		gate_release_replaced(pairing_own_rows(pairing, *rows));
		return;
	}
	EACH(name, *pairing->gate) {
		if (!gate_has_row(pairing_own_rows(pairing, *rows), *name))
			add_unmet_gate(pairing, *name, rows);
		pairing->end_row = rows->count;
	}
}
