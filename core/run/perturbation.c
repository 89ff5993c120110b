#include "core/run/perturbation.h"

#include <math.h>

#include "core/compare/verdict.h"
#include "core/run/attempt.h"
#include "lib/stats/describe.h"
#include "lib/stats/rank.h"

double perturbation_run_control(struct perturbation *perturbation, struct trial *trial)
{
	trial_renew_port(trial);
	if (!trial_can_run(trial) || !trial_prepare(trial))
		return NAN;
	AUTO_ATTEMPT struct attempt attempt = { .timeout_ns = trial->workload->spec->timeout_ns };
	bool ended = attempt_run(trial, &attempt);
	trial_reset(trial);
	if (!ended || attempt.paused)
		return NAN;
	*execution_list_add(&perturbation->controls) = attempt.entry;
	perturbation->control_rows += attempt.rows.row_count;
	perturbation->control_parse_errors += attempt.rows.error_count;
	perturbation->control_failed |= attempt.entry.failed;
	return attempt.entry.failed || attempt.entry.stopped ? NAN : attempt.entry.wall_ns;
}

static double profiled_ns(const struct record_capture *capture)
{
	AUTO_FREE double *times = xcalloc(capture->executions.count, sizeof *times);
	size_t count = 0;
	EACH(execution, capture->executions)
		if (!execution->failed && !execution->stopped && !isnan(execution->wall_ns))
			times[count++] = execution->wall_ns;
	return stats_median(times, count);
}

void perturbation_add_pair(struct perturbation *perturbation, const struct record_capture *capture,
			   double control_ns)
{
	double log_ratio = log(profiled_ns(capture) / control_ns);
	if (isfinite(log_ratio))
		*ARRAY_ADD(perturbation->log_ratios, perturbation->pairs) = log_ratio;
}

/* Under six pairs even their whole range holds less than 95%, so the confidence is given too. */
static void describe_pairs(const struct perturbation *perturbation,
			   struct capture_perturbation *result)
{
	size_t pairs = perturbation->pairs;
	double error_rate = fmax(VERDICT_ERROR_RATE, pow(2, 1 - (double)pairs));
	struct shift shift = stats_signed_rank(perturbation->log_ratios, pairs, error_rate);
	result->ratio = exp(shift.estimate);
	if (pairs > 1) {
		result->low = exp(shift.low);
		result->high = exp(shift.high);
		result->confidence = 1 - error_rate;
	}
}

static void describe(struct perturbation *perturbation, const struct record *record,
		     struct record_capture *capture)
{
	struct capture_perturbation *result = &capture->perturbation;
	if (perturbation->pairs)
		describe_pairs(perturbation, result);
	else
		result->ratio =
			profiled_ns(capture) / metric_list_median(&record->metrics, "wall_ns");
	if (perturbation->controls.count) {
		result->pairs = (int64_t)perturbation->pairs;
		result->control_structured_rows = perturbation->control_rows;
		result->control_structured_parse_errors = perturbation->control_parse_errors;
		execution_list_take(&result->control_executions, &perturbation->controls);
	}
}

void perturbation_finish(struct perturbation *perturbation, struct record *record,
			 struct record_capture *capture)
{
	if (capture)
		describe(perturbation, record, capture);
	if (perturbation->control_failed && !record->failure)
		caveat_add(&record->caveats, "control_failed",
			   "A control execution failed, so a lane's slowdown rests on fewer "
			   "pairs. Run with --show-output to see why.");
	free(perturbation->controls.items);
	free(perturbation->log_ratios);
}
