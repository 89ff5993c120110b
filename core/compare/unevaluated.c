#include "core/compare/unevaluated.h"

#include <string.h>

#include "core/compare/harness.h"
#include "lib/base/text.h"
#include "lib/stats/rank.h"

#define KIND "gate_not_evaluated"

static char *too_few_runs(const struct verdict_row *row, const char *metric)
{
	const char *setting = row->lane ? "`lane_runs`" : "`runs`";
	double error_rate = row->error_rate * row->share;
	if (row->paired)
		return xasprintf(
			"Too few runs for %s ever to reach significance, so its gate cannot "
			"fail: it has %zu of the %zu pairs that it needs. Raise %s, or "
			"leave it out.",
			metric, row->candidate_runs, stats_pairs_needed(error_rate), setting);
	return xasprintf("Too few runs for %s, which may vary, ever to reach significance, so its "
			 "gate cannot fail. Record both sides with %s%s of %zu or more.",
			 metric, setting, row->benchmark ? " (or repetitions)" : "",
			 stats_unpaired_runs_needed(error_rate));
}

/* The lane's own words, which hold the remedy. NULL if the side has its figures. */
static char *lane_trouble(const struct side *side, const char *lane)
{
	const struct record_capture *capture = record_find_capture(side->record, lane);
	if (!capture)
		return xasprintf("'%s' was recorded without that lane. Record both sides with it",
				 side->name);
	if (capture_is_usable(capture))
		return NULL;
	const struct record_caveat *reason = record_capture_reason(capture);
	char *text = xasprintf("'%s' has no usable figures from that lane: %s", side->name,
			       reason ? reason->message : "it gave no reason");
	if (str_ends(text, "."))
		text[strlen(text) - 1] = '\0';
	return text;
}

static char *either_lane_trouble(const struct pairing *pairing, const char *lane)
{
	char *trouble = lane_trouble(&pairing->candidate, lane);
	return trouble ? trouble : lane_trouble(&pairing->baseline, lane);
}

static const char *self_timed_cause(const struct pairing *pairing)
{
	if (!pairing->candidate.record->benchmarks.count ||
	    !pairing->baseline.record->benchmarks.count)
		return "the workload chooses its own number of iterations, so only its rows can "
		       "judge it, and a side has none. Give it timed runs, and let it write to "
		       "$PROFRUN_BENCH_JSONL, as with --benchmark_out";
	if (pairing->gate)
		return "the workload chooses its own number of iterations, so slower code would "
		       "look better. Gate a figure of its rows, or fix that number";
	return pairing->paired
		       ? "the workload chooses its own number of iterations, and no figure in its "
			 "rows has a direction. Set `better` for one"
		       : "the workload chooses its own number of iterations, so only the times in "
			 "its rows can judge it. Pair them with --against, or fix that number";
}

static bool lane_versions_differ(const struct pairing *pairing, const char *lane)
{
	const struct record_capture *before = record_find_capture(pairing->baseline.record, lane);
	const struct record_capture *after = record_find_capture(pairing->candidate.record, lane);
	return before && after && before->lane_version &&
	       !str_equal(before->lane_version, after->lane_version);
}

static const char *cause_of(const struct pairing *pairing, const struct verdict_row *row)
{
	switch (row->doubt) {
	case DOUBT_NO_DIRECTION:
		return "it changed, but neither direction is known to be worse. Set `better` for "
		       "it, or gate another metric";
	case DOUBT_NEGATIVE:
		return "it has negative values, which give no ratio. Give it a budget, and take it "
		       "out of the gate";
	case DOUBT_FAILED:
		return "the workload did not succeed on both sides. Mend that first";
	case DOUBT_STOPPED:
		return "stop_after sets the wall time. Gate user_ns, or one of the workload's own "
		       "figures";
	case DOUBT_TOO_SMALL:
		return "it is shorter than the kernel's tick, and so often reads as 0. Use a "
		       "larger input, or gate wall_ns";
	case DOUBT_PARTIAL:
		if (lane_versions_differ(pairing, row->lane))
			return "two versions of the lane recorded the sides, and they may not see "
			       "the "
			       "same part of the workload. Record the baseline again";
		return "the lane saw only a part of the workload. Use a lane that sees all of it, "
		       "or run the measured program directly";
	case DOUBT_UPPER_BOUND:
		return "it is only an upper bound. Give it a budget, or gate another metric";
	case DOUBT_SELF_TIMED:
		return self_timed_cause(pairing);
	default:
		break;
	}
	if (row->baseline_runs)
		return "only the baseline has it. Bring it back under its name, or name what is "
		       "left in `gate`";
	if (!row->lane && !pairing->candidate.record->executions.count)
		return "no execution was timed. Give `runs` above 0, or gate a lane's metric";
	return "it was not measured on both sides. Check its name, and that its lane works here";
}

const struct record_caveat *unevaluated_row(const struct pairing *pairing,
					    const struct verdict_row *row,
					    struct caveat_list *caveats)
{
	AUTO_FREE char *metric = verdict_full_metric(row);
	bool lacks_values = row->doubt == DOUBT_TOO_FEW_RUNS || row->doubt == DOUBT_NOT_MEASURED;
	if (lacks_values && str_equal(metric, "tree_memory_bytes") &&
	    !pairing->candidate.record->gate && pairing->candidate.record->executions.count)
		return caveat_add(
			caveats, KIND,
			"The gate on %s cannot be evaluated: it is measured in every round "
			"only if it is gated. Record both sides with it in the gate.",
			metric);
	if (row->doubt == DOUBT_TOO_FEW_RUNS) {
		AUTO_FREE char *message = too_few_runs(row, metric);
		return caveat_add(caveats, "too_few_runs", "%s", message);
	}
	AUTO_FREE char *trouble = row->lane && row->doubt == DOUBT_NOT_MEASURED
					  ? either_lane_trouble(pairing, row->lane)
					  : NULL;
	return caveat_add(caveats, KIND, "The gate on %s cannot be evaluated: %s.", metric,
			  trouble ? trouble : cause_of(pairing, row));
}

static bool gates_nothing(const struct pairing *pairing, const char *lane)
{
	const struct record_capture *capture = record_find_capture(pairing->candidate.record, lane);
	capture = capture ? capture : record_find_capture(pairing->baseline.record, lane);
	return capture->gates_nothing;
}

void unevaluated_pairing(struct pairing *pairing, struct verdict_rows rows,
			 struct caveat_list *caveats)
{
	if (pairing->gate || !pairing_succeeded(pairing))
		return;
	bool gates_row = false, gates_own_figure = false;
	EACH(row, rows) {
		gates_row |= row->gated;
		gates_own_figure |= row->gated && row->benchmark;
	}
	if (gates_own_figure &&
	    harness_is_self_timed(pairing->baseline.record, pairing->candidate.record))
		return; /* no lane's figure would have been gated */

	AUTO_STRLIST struct strlist lanes = { 0 };
	pairing_list_lanes(pairing, &lanes);
	EACH(lane, lanes) {
		if (side_summary(&pairing->baseline, *lane) ||
		    side_summary(&pairing->candidate, *lane) || gates_nothing(pairing, *lane))
			continue;
		AUTO_FREE char *trouble = either_lane_trouble(pairing, *lane);
		caveat_add(caveats, KIND,
			   "The gate on the %s lane cannot be evaluated: %s. Mend that, or leave "
			   "the lane out.",
			   *lane, trouble ? trouble : "its summaries cannot be read");
	}
	if (pairing->paired && !gates_row && !caveats->count)
		caveat_add(caveats, KIND,
			   "The gate cannot be evaluated: no execution was timed, and no lane gave "
			   "a count to gate. Give `runs` above 0, or add such a lane.");
}

char *unevaluated_budget(const struct budget_result *budget)
{
	if (str_equal(budget->reason, "usage_discarded"))
		return xasprintf(
			"The budget on %s cannot be evaluated: the kernel discards what the "
			"workload's children use. Give the budget to tree_memory_bytes or "
			"wall_ns.",
			budget->metric);
	return xasprintf("The budget on %s cannot be evaluated: %s.", budget->metric,
			 str_equal(budget->reason, "partial")
				 ? "the lane saw only a part of the workload. Use a lane that sees "
				   "all of it, or run the measured program directly"
				 : "the figure is only an upper bound, and the truth may lie on "
				   "either side of the limit. Give the budget to another metric");
}
