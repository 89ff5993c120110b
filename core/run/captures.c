/* Runs a lane on a trial: the executions that the lane asks for, each between prepare and reset. */
#include "core/run/captures.h"

#include <math.h>
#include <signal.h>

#include "core/process/interrupt.h"
#include "core/run/facts.h"
#include "lib/base/file.h"
#include "lib/base/units.h"

/* A workload that is idle after this many times its plain run is not merely sleeping. */
enum { HANG_FACTOR = 3 };

static void report_timeout(const struct trial *trial, struct capture *capture,
			   const struct attempt *attempt, const char *what)
{
	double plain_ns = trial->record->status == RECORD_OK
				  ? metric_list_median(&trial->record->metrics, "wall_ns")
				  : NAN;
	AUTO_TEXT struct text message = { 0 };
	text_addf(&message, "Under this lane %s. ", what);
	if (!isnan(plain_ns))
		text_addf(&message, "Without the lane it takes %s. ",
			  units_format(plain_ns, "ns").text);
	if (attempt->execution.figures.timed_out && attempt->execution.figures.stopped)
		text_add(&message, "It may end on another `stop_signal`; if it does without the "
				   "lane, report that to the lane's author.");
	else if (attempt->was_idle && (double)attempt->timeout_ns >= HANG_FACTOR * plain_ns)
		text_add(&message, "All its threads were waiting, so it hangs under this lane, and "
				   "more time will not help. "
				   "Use another lane, and report it to the lane's author.");
	else if (attempt->was_idle)
		text_add(&message, "All its threads were waiting. If it ends without the lane in "
				   "that time, it hangs under this one, "
				   "so use another. Otherwise raise the lane's `timeout`.");
	else if (!str_equal(attempt->failed_step, "ready"))
		text_add(&message, "It was still running. Raise the lane's `timeout`, or use a "
				   "smaller input; if it never ends, "
				   "it spins under this lane, so use another.");
	text_truncate(&message, message.length - str_ends(message.data, " "));
	capture_fail(capture, "timed_out", message.data);
}

/* A shell or a lane's supervisor may report the signal as a status. */
static bool died_by_own_filter(const struct trial *trial, const struct execution *execution)
{
	return (execution->signal == SIGSYS || execution->exit_code == 128 + SIGSYS) &&
	       (trial->record->status == RECORD_OK || trial->workload->spec->runs == 0);
}

static void report_trouble(struct trial *trial, struct capture *capture, const char *lane,
			   const struct attempt *attempt)
{
	const struct execution *execution = &attempt->execution;
	AUTO_FREE char *what = attempt_describe(attempt), *message = NULL;
	if (execution->launch_error) {
		message = xasprintf("The lane's command did not start: %s. `profrun lanes %s` says "
				    "what it needs.",
				    execution->launch_error, lane);
		capture_fail(capture, "launch_failed", message);
	} else if (attempt->entry.timed_out) {
		report_timeout(trial, capture, attempt, what);
	} else if (died_by_own_filter(trial, execution)) {
		message = xasprintf("Under this lane the workload was killed by SIGSYS, %s: its "
				    "own seccomp filter forbids a system call that the lane "
				    "makes inside it. Turn its sandbox off for this lane, or use a "
				    "lane that puts no code in the process.",
				    trial->plain_count
					    ? "and without the lane it is not"
					    : "and if it runs without the lane, this is why");
		capture_fail(capture, "killed_by_seccomp", message);
	} else {
		message = xasprintf("Under this lane %s, so any figures cover only what ran. See "
				    "%s/%s.stderr.txt.",
				    what, trial->artifact_root, lane);
		capture_caveat(capture, "workload_failed", message);
	}
}

/* Catches a lane that changes what the program does, whatever the cause. One plain execution cannot
 * show that the output repeats. */
static void check_output(struct trial *trial, struct capture *capture, const char *lane,
			 const struct output *output)
{
	if (trial->plain_count < 2 || trial->output_varies ||
	    trial->workload->spec->stop_after_ns || output->checksum == trial->plain_checksum)
		return;
	AUTO_FREE char *path = xasprintf("%s/%s.stdout.txt", trial->directory, lane);
	AUTO_FREE char *message = xasprintf("The plain executions all printed the same, and under "
					    "this lane the workload printed something "
					    "else, so it may have done other work. Compare "
					    "%s/%s.stdout.txt with stdout.txt beside it.",
					    trial->artifact_root, lane);
	if (output_store(output, path, &trial->session->error))
		capture_caveat(capture, "output_differs", message);
}

/* With no plain execution, the lanes' are all that show whether the workload works. One that goes
 * well clears it, as the failure of another was then that lane's doing. */
static void judge_without_timing(struct trial *trial, struct attempt *attempt)
{
	bool ok = !attempt->entry.failed;
	if (trial->workload->spec->runs != 0 || trial->worked_under_a_lane)
		return;
	trial->record->exit_code = attempt->entry.exit_code;
	if (!ok && trial->record->status == RECORD_OK) {
		attempt_fail(trial, attempt, "workload");
	} else if (ok) {
		trial->worked_under_a_lane = true;
		trial->record->status = RECORD_OK;
		trial->kept_failure = false;
		record_set_failure(trial->record, NULL, NULL, NULL);
	}
}

static void add_attempt(struct trial *trial, struct capture *capture, const char *lane,
			struct attempt *attempt)
{
	const struct execution *execution = &attempt->execution;
	AUTO_PAIRS struct pairs facts = { 0 };
	AUTO_FREE char *stderr_path = xasprintf("%s/%s.stderr.txt", trial->directory, lane);
	facts_of_attempt(&facts, attempt);
	if (output_store(&execution->err, stderr_path, &trial->session->error))
		pairs_set(&facts, "stderr_path", stderr_path);
	if (attempt->paused)
		attempt->entry.wall_ns = NAN;
	capture_add_execution(capture, &facts, &attempt->entry);

	if (attempt->entry.failed)
		report_trouble(trial, capture, lane, attempt);
	else
		check_output(trial, capture, lane, &attempt_speaker(trial, attempt)->out);
	if (execution->figures.left_behind && !attempt->failed_step) {
		AUTO_FREE char *message = trial_describe_leftovers(&execution->figures);
		capture_caveat(capture, "processes_left_behind", message);
	}
	if (attempt->load_begin_ns && !capture_is_load_only(capture))
		capture_caveat(capture, "includes_startup",
			       "This lane cannot tell the load from the server's start-up and "
			       "shutdown, so its figures include them. "
			       "A longer load makes their share smaller.");
	judge_without_timing(trial, attempt);
	if (trial->workload->spec->runs == 0)
		attempt_keep_output(trial, attempt);
}

/* False if a pause spoilt it. The lane's files may then hold its traces, so the capture starts
 * anew. */
static bool execute_wrapped(struct trial *trial, struct capture *capture, const char *lane,
			    const struct wrapped_command *command)
{
	AUTO_ATTEMPT struct attempt attempt = { command, capture_timeout_ns(capture) };
	if (!attempt_run(trial, &attempt))
		return true;
	if (attempt.paused && (attempt.entry.failed || !capture_is_untimed(capture)))
		return false;
	add_attempt(trial, capture, lane, &attempt);
	return true;
}

/* NULL also if a pause spoilt it and it may be repeated. */
static struct record_capture *try_once(struct trial *trial, const struct lane_use *use,
				       bool may_repeat)
{
	struct session *session = trial->session;
	AUTO_PAIRS struct pairs facts = { 0 };
	trial_renew_port(trial);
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
	bool spoilt = false;
	while (!spoilt && trial_can_run(trial)) {
		CLEANUP(wrapped_command_free) struct wrapped_command command = { 0 };
		if (!capture_next(capture, strlist_words(&trial->launch.argv), &command) ||
		    !trial_prepare(trial))
			break;
		spoilt = !execute_wrapped(trial, capture, use->lane->name, &command);
		trial_reset(trial);
		trial_renew_port(trial);
	}
	if (spoilt && may_repeat && trial_can_run(trial)) {
		capture_free(capture);
		return NULL;
	}
	if (spoilt)
		capture_fail(capture, "paused",
			     "profrun was stopped and continued during every try of this lane. Run "
			     "it again.");
	if (!trial_can_run(trial))
		capture_fail(capture,
			     trial->record->status == RECORD_INTERRUPTED ? "interrupted"
									 : "hook_failed",
			     "The capture was cut short, by an interrupt or a failed hook. Run it "
			     "again.");
	int pauses = keepers_pause_count();
	AUTO_RECORD_CAPTURE struct record_capture *entry =
		session->error.message ? NULL : capture_result(capture, &session->error);
	/* The time limit of summarize runs on during a pause. */
	spoilt = keepers_pause_count() != pauses &&
		 str_equal(capture_reason_kind(capture), "lane_timed_out");
	capture_free(capture);
	trial_can_run(trial); /* an interrupt may have ended summarize */
	return spoilt && may_repeat ? NULL : STEAL(entry);
}

struct record_capture *captures_run(struct trial *trial, const struct lane_use *use)
{
	struct record_capture *capture = NULL;
	for (int repeats = 0; !capture && !trial->session->error.message; repeats++)
		capture = try_once(trial, use, repeats < MOST_REPEATS_AFTER_PAUSE);
	return capture;
}
