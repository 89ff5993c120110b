/* Runs a lane on a trial: the executions that the lane asks for, each between prepare and reset. */
#include "core/run/captures.h"

#include "core/process/interrupt.h"
#include "core/run/facts.h"
#include "lib/base/file.h"

static void report_trouble(struct trial *trial, struct capture *capture, const char *lane,
			   const struct execution *execution)
{
	AUTO_FREE char *ending = execution_describe(execution);
	AUTO_FREE char *message = NULL;
	if (execution->launch_error) {
		message = xasprintf("The lane's command %s. `profrun lanes %s` says what it needs.",
				    ending, lane);
		capture_fail(capture, "launch_failed", message);
	} else if (execution->figures.timed_out) {
		message = xasprintf("Under this lane the workload %s. Raise the lane's `timeout`, "
				    "or use a smaller input.",
				    ending);
		capture_fail(capture, "timed_out", message);
	} else {
		message = xasprintf(
			"Under this lane the workload %s, so any figures cover only what ran. "
			"See %s/%s.stderr.txt.",
			ending, trial->artifact_root, lane);
		capture_caveat(capture, "workload_failed", message);
	}
}

/* With no plain execution, the lanes' are all that show whether the workload works. One that goes
 * well clears it, as the failure of another was then that lane's doing. */
static void judge_without_timing(struct trial *trial, struct execution *execution, bool ok)
{
	if (trial->workload->spec->runs != 0 || trial->worked_under_a_lane)
		return;
	trial->record->exit_code = execution->signal ? NO_INTEGER : execution->exit_code;
	if (!ok && trial->record->status == RECORD_OK) {
		trial_fail(trial, RECORD_FAILED, "workload", execution);
		if (execution->figures.timed_out)
			trial->record->status = RECORD_TIMED_OUT;
	} else if (ok) {
		trial->worked_under_a_lane = true;
		trial->record->status = RECORD_OK;
		trial->kept_failure = false;
		record_set_failure(trial->record, NULL, NULL, NULL);
	}
}

static void execute_wrapped(struct trial *trial, struct capture *capture, const char *lane,
			    const struct wrapped_command *command)
{
	AUTO_EXECUTION struct execution execution = { 0 };
	CLEANUP(bench_rows_free) struct bench_rows rows = { 0 };
	if (!trial_execute(trial, command, capture_timeout_ns(capture), &execution, &rows))
		return;
	bool ok = trial_went_as_expected(trial, &execution);
	AUTO_PAIRS struct pairs facts = { 0 };
	AUTO_FREE char *stderr_path = xasprintf("%s/%s.stderr.txt", trial->directory, lane);
	facts_of_execution(&facts, &execution, ok, &rows);
	if (output_store(&execution.err, stderr_path, &trial->session->error))
		pairs_set(&facts, "stderr_path", stderr_path);
	AUTO_FREE struct record_execution *entry = record_execution_new();
	execution_to_record(&execution, entry);
	entry->failed = !ok;
	capture_add_execution(capture, &facts, entry);

	if (!ok)
		report_trouble(trial, capture, lane, &execution);
	if (execution.figures.left_behind) {
		AUTO_FREE char *message = trial_describe_leftovers(&execution.figures);
		capture_caveat(capture, "processes_left_behind", message);
	}
	judge_without_timing(trial, &execution, ok);
	if (trial->workload->spec->runs == 0)
		trial_keep_output(trial, &execution);
}

struct record_capture *captures_run(struct trial *trial, const struct lane_use *use)
{
	struct session *session = trial->session;
	AUTO_PAIRS struct pairs facts = { 0 };
	facts_of_trial(&facts, trial);
	struct capture_request request = {
		.lane = use->lane,
		.options = &use->options,
		.run_directory = session->store->directory,
		.artifact_root = trial->artifact_root,
		.facts = &facts,
		.workload_timeout_ns = trial->workload->spec->timeout_ns,
		.cancelled = interrupt_pending,
	};
	struct capture *capture = capture_new(&request);
	while (trial_can_run(trial)) {
		CLEANUP(wrapped_command_free) struct wrapped_command command = { 0 };
		if (!capture_next(capture, strlist_words(&trial->launch.argv), &command) ||
		    !trial_prepare(trial))
			break;
		execute_wrapped(trial, capture, use->lane->name, &command);
		trial_reset(trial);
	}
	if (!trial_can_run(trial))
		capture_fail(capture,
			     trial->record->status == RECORD_INTERRUPTED ? "interrupted"
									 : "hook_failed",
			     "The capture was cut short, by an interrupt or a failed hook. Run it "
			     "again.");
	struct record_capture *entry =
		session->error.message ? NULL : capture_result(capture, &session->error);
	capture_free(capture);
	trial_can_run(trial); /* an interrupt may have ended summarize */
	return entry;
}
