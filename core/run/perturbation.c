#include "core/run/perturbation.h"

#include <math.h>

#include "core/compare/verdict.h"
#include "lib/stats/describe.h"
#include "lib/stats/rank.h"

double perturbation_run_control(struct perturbation *perturbation, struct trial *trial)
{
	if (!trial_can_run(trial) || !trial_prepare(trial))
		return NAN;
	AUTO_EXECUTION struct execution execution = { 0 };
	CLEANUP(bench_rows_free) struct bench_rows rows = { 0 };
	bool ended =
		trial_execute(trial, NULL, trial->workload->spec->timeout_ns, &execution, &rows);
	trial_reset(trial);
	if (!ended)
		return NAN;
	bool ok = trial_went_as_expected(trial, &execution);
	json_object *entry = execution_to_json(&execution);
	if (!ok)
		json_set_bool(entry, "failed", true);
	if (!perturbation->controls)
		perturbation->controls = json_object_new_array();
	json_push(perturbation->controls, entry);
	perturbation->control_rows += rows.row_count;
	perturbation->control_parse_errors += rows.error_count;
	perturbation->control_failed |= !ok;
	return ok && !execution.figures.stopped ? (double)execution.figures.wall_ns : NAN;
}

static double profiled_ns(const json_object *capture)
{
	json_object *executions = json_get(capture, "executions");
	AUTO_FREE double *times = xcalloc(json_length(executions), sizeof *times);
	size_t count = 0;
	JSON_EACH(execution, executions)
		if (!json_get_bool(execution, "failed") && !json_get_bool(execution, "stopped"))
			times[count++] = json_get_number(execution, "wall_ns");
	return stats_median(times, count);
}

void perturbation_add_pair(struct perturbation *perturbation, const json_object *capture,
			   double control_ns)
{
	double log_ratio = log(profiled_ns(capture) / control_ns);
	if (isfinite(log_ratio))
		*ARRAY_ADD(perturbation->log_ratios, perturbation->pairs) = log_ratio;
}

/* Under six pairs even their whole range holds less than 95%, so the confidence is given too. */
static void describe_pairs(const struct perturbation *perturbation, json_object *result)
{
	size_t pairs = perturbation->pairs;
	double error_rate = fmax(VERDICT_ERROR_RATE, pow(2, 1 - (double)pairs));
	struct shift shift = stats_signed_rank(perturbation->log_ratios, pairs, error_rate);
	json_set_number(result, "ratio", exp(shift.estimate));
	if (pairs > 1) {
		json_set_number(result, "low", exp(shift.low));
		json_set_number(result, "high", exp(shift.high));
		json_set_number(result, "confidence", 1 - error_rate);
	}
}

static json_object *describe(struct perturbation *perturbation, const json_object *record,
			     const json_object *capture)
{
	json_object *result = json_object_new_object();
	double plain = json_get_number(json_get(json_get(record, "metrics"), "wall_ns"), "median");
	if (perturbation->pairs)
		describe_pairs(perturbation, result);
	else
		json_set_number(result, "ratio", profiled_ns(capture) / plain);
	if (perturbation->controls) {
		json_set_int(result, "pairs", (int64_t)perturbation->pairs);
		json_set_int(result, "control_structured_rows", perturbation->control_rows);
		json_set_int(result, "control_structured_parse_errors",
			     perturbation->control_parse_errors);
		json_set(result, "control_executions", STEAL(perturbation->controls));
	}
	return result;
}

void perturbation_finish(struct perturbation *perturbation, json_object *record,
			 json_object *capture)
{
	if (capture)
		json_set(capture, "perturbation", describe(perturbation, record, capture));
	if (perturbation->control_failed && json_get(record, "failure") == NULL)
		record_add_caveat(record, "control_failed",
				  "A control execution failed, so a lane's slowdown rests on fewer "
				  "pairs. Run with --show-output to see why.");
	json_object_put(perturbation->controls);
	free(perturbation->log_ratios);
}
