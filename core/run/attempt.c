#include "core/run/attempt.h"

#include <math.h>
#include <sys/stat.h>

#include "core/run/google_output.h"
#include "core/run/server.h"
#include "lib/base/file.h"

static struct keeper_request workload_limits(const struct workload_spec *spec, bool wrapped,
					     int64_t timeout_ns)
{
	struct keeper_request limits = {
		.timeout_ns = timeout_ns,
		.stop_after_ns = spec->stop_after_ns,
		.stop_signal = spec->stop_signal,
		.grace_ns = wrapped || spec->stop_after_ns || spec->load ? LONG_GRACE_NS : GRACE_NS,
		.diagnose_timeout = wrapped,
		.no_aslr = !spec->aslr,
		.pin = spec->cpu_count > 0,
	};
	for (size_t i = 0; i < spec->cpu_count; i++)
		CPU_SET(spec->cpus[i], &limits.cpus);
	return limits;
}

static void empty_bench_file(struct trial *trial)
{
	struct stat status;
	if (stat(trial->bench_path, &status) != 0 || status.st_size > 0)
		file_write(trial->bench_path, "", 0, &trial->session->error);
}

static bool went_as_expected(const struct trial *trial, const struct execution *execution)
{
	const struct workload_spec *spec = trial->workload->spec;
	if (execution->launch_error || execution->figures.timed_out || execution->figures.cancelled)
		return false;
	if (execution->figures.stopped)
		return !execution->signal || execution->signal == spec->stop_signal;
	return execution->exit_code == spec->expect_exit;
}

static void fill_entry(const struct trial *trial, struct attempt *attempt)
{
	struct record_execution *entry = &attempt->entry;
	const struct execution *load = &attempt->load;
	execution_to_record(&attempt->execution, entry);
	attempt->paused = attempt->execution.figures.paused || load->figures.paused;
	if (!trial->launch.load) {
		entry->failed = !went_as_expected(trial, &attempt->execution);
		attempt->was_idle = attempt->execution.figures.was_idle;
		return;
	}
	entry->failed = attempt->failed_step != NULL;
	entry->timed_out = attempt->timed_out;
	entry->stopped = false; /* that word says that the wall time is a setting */
	bool loaded = attempt->load_end_ns && !load->launch_error;
	entry->wall_ns = loaded ? (double)load->figures.wall_ns : NAN;
	entry->user_ns = loaded ? (double)attempt->load_user_ns : NAN;
	entry->system_ns = loaded ? (double)attempt->load_system_ns : NAN;
	if (loaded && !str_equal(attempt->failed_step, "server")) {
		entry->exit_code = load->signal ? NO_INTEGER : load->exit_code;
		entry->signal = load->signal;
	}
}

static int64_t background_cpu_ns(const struct trial *trial)
{
	int keeper = trial->hooks.keeper.pid;
	return keeper ? survey_cpu(keeper, true).total_ns : 0;
}

bool attempt_run(struct trial *trial, struct attempt *attempt)
{
	const struct wrapped_command *wrapped = attempt->wrapped;
	struct spawner *spawner = &trial->session->spawner;
	AUTO_STRLIST struct strlist environment = { 0 };
	AUTO_FREE char *wrapper =
		wrapped ? trial_find_program(trial, wrapped->argv.items[0]) : NULL;
	if (wrapped)
		trial_build_environment(trial, wrapped, trial->bench_path, &environment);
	struct spawn_request request = {
		.program = wrapped ? wrapper : trial_program(trial),
		.argv = strlist_words(wrapped ? &wrapped->argv : &trial->launch.argv),
		.envp = strlist_words(wrapped ? &environment : &trial->environment),
		.stdin_path = trial->launch.stdin_path,
		.limits = workload_limits(trial->workload->spec, wrapped, attempt->timeout_ns),
		.survey = attempt->survey,
	};
	AUTO_FREE struct record_execution *empty = record_execution_new();
	attempt->entry = *empty;
	empty_bench_file(trial);
	int64_t background_ns = background_cpu_ns(trial);
	bool ended = trial->launch.load
			     ? server_run(trial, attempt, &request)
			     : trial_start(trial, spawner, &request, &attempt->execution) &&
				       trial_finish(trial, spawner);
	background_ns = background_cpu_ns(trial) - background_ns;
	if (background_ns > 0)
		trial->used_cpu_ns += background_ns;
	if (!wrapped || trial->workload->spec->runs == 0) {
		trial->background_cpu_ns += background_ns > 0 ? background_ns : 0;
		trial->workload_cpu_ns +=
			attempt->execution.figures.user_ns + attempt->execution.figures.system_ns;
	}
	bench_rows_read(trial->bench_path, &attempt->rows);
	google_output_note(trial, &attempt->execution, &attempt->rows);
	fill_entry(trial, attempt);
	return ended;
}

void attempt_free(struct attempt *attempt)
{
	execution_free(&attempt->execution);
	execution_free(&attempt->load);
	bench_rows_free(&attempt->rows);
	free(attempt->failure);
	free(attempt->failure_tail);
}

struct execution *attempt_speaker(const struct trial *trial, struct attempt *attempt)
{
	return trial->launch.load ? &attempt->load : &attempt->execution;
}

char *attempt_describe(const struct attempt *attempt)
{
	if (attempt->failure)
		return xasprintf("%s", attempt->failure);
	AUTO_FREE char *ending = execution_describe(&attempt->execution);
	return xasprintf("the workload %s", ending);
}

void attempt_keep_output(struct trial *trial, struct attempt *attempt)
{
	if (trial->launch.load && !trial->kept_failure) {
		AUTO_FREE char *out = path_join(trial->directory, "server-stdout.txt");
		AUTO_FREE char *err = path_join(trial->directory, "server-stderr.txt");
		if (output_store(&attempt->execution.out, out, &trial->session->error))
			output_store(&attempt->execution.err, err, &trial->session->error);
	}
	trial_keep_output(trial, attempt_speaker(trial, attempt));
}

void attempt_fail(struct trial *trial, struct attempt *attempt, const char *step)
{
	enum record_status status = attempt->entry.timed_out ? RECORD_TIMED_OUT : RECORD_FAILED;
	if (!attempt->failed_step) {
		/* Under a lane, a timeout is no reason not to try the next one. */
		bool is_first = trial->record->status == RECORD_OK;
		trial_fail(trial, attempt->wrapped ? RECORD_FAILED : status, step,
			   &attempt->execution);
		if (is_first)
			trial->record->status = status;
		return;
	}
	/* Each lane would only meet the same trouble, and take longer over it. */
	trial->halted |= !attempt->wrapped;
	trial_fail_with(trial, status, attempt->failed_step, attempt->failure,
			attempt->failure_tail);
	attempt_keep_output(trial, attempt);
	trial->kept_failure = true;
}
