#include "core/run/trial.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "core/host/oom.h"
#include "core/process/environment.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

/* From TERM to KILL. A server, or a lane's tool, has results to write first. */
#define GRACE_NS (2 * NS_PER_S)
#define LONG_GRACE_NS (10 * NS_PER_S)
enum { BENCH_KEPT_LIMIT = 16 << 20 };

static void build_environment(const struct trial *trial, const struct wrapped_command *wrapped,
			      const char *bench_path, struct strlist *environment)
{
	AUTO_PAIRS struct pairs changes = { 0 };
	bool clear = wrapped && wrapped->clear_env;
	if (!clear)
		pairs_set(&changes, "PWD", trial->launch.cwd);
	pairs_set_all(&changes, &trial->launch.env);
	if (bench_path)
		pairs_set(&changes, "PROFRUN_BENCH_JSONL", bench_path);
	if (bench_path && trial->workload->spec->bench_min_time_ns) {
		AUTO_FREE char *ns =
			xasprintf("%" PRId64, trial->workload->spec->bench_min_time_ns);
		pairs_set(&changes, "PROFRUN_BENCH_MIN_TIME_NS", ns);
	}
	if (wrapped)
		pairs_set_all(&changes, &wrapped->env);
	environment_build(environment, clear, &changes);
}

/* A temporary file, so that its path is as long in every run: a variable's length moves the stack,
 * which changes exact counts. */
void trial_make_bench_file(struct trial *trial)
{
	const char *parent = getenv("TMPDIR");
	const char *parents[] = { parent && parent[0] == '/' ? parent : "/tmp",
				  trial->session->store->directory };
	free(STEAL(trial->bench_path));
	for (size_t i = 0; i < COUNT_OF(parents); i++) {
		AUTO_FREE char *path = path_join(parents[i], "profrun-rows-XXXXXX.jsonl");
		AUTO_CLOSE int fd = mkostemps(path, strlen(".jsonl"), O_CLOEXEC);
		if (fd >= 0) {
			trial->bench_path = STEAL(path);
			strlist_free(&trial->environment);
			build_environment(trial, NULL, trial->bench_path, &trial->environment);
			return;
		}
	}
	error_format_errno(&trial->session->error, "cannot write in %s", parents[1]);
}

char *trial_label(const struct workload *workload)
{
	return label_format(workload->spec->name, &workload->params,
			    workload->variant ? workload->variant->name : NULL);
}

/* As long for every variant, so that it cannot tell them apart. */
char *trial_scratch_path(const char *run_directory, const struct workload *workload)
{
	return xasprintf("%s/scratch/%06zu", run_directory, workload->index);
}

void trial_begin(struct trial *trial, struct session *session, const struct workload *workload,
		 size_t position)
{
	*trial = (struct trial){ session, workload };
	trial->label = trial_label(workload);
	trial->artifact_root = store_artifact_root(workload->index, trial->label);
	trial->directory = path_join(session->store->directory, trial->artifact_root);
	trial->scratch = trial_scratch_path(session->store->directory, workload);
	workload_launch(workload, trial->scratch, &trial->launch);
	trial->record = trial_new_record(trial, position);
	trial->record->host = run_host_duplicate(session->other_host);
	trial->oom_kills = oom_kill_count("");

	/* A resumed run may find the files of the attempt that was cut short. */
	struct error *error = &session->error;
	if (!error->message && tree_remove(trial->directory, error) &&
	    tree_remove(trial->scratch, error) && directory_make(trial->directory, error) &&
	    (!trial->launch.uses_scratch || directory_make(trial->scratch, error)))
		trial_make_bench_file(trial);
}

void trial_free(struct trial *trial)
{
	if (trial->bench_path)
		unlink(trial->bench_path);
	launch_free(&trial->launch);
	execution_free(&trial->kept);
	strlist_free(&trial->environment);
	record_free(trial->record);
	json_object_put(trial->paired);
	bench_table_free(&trial->bench_table);
	free(trial->label);
	free(trial->artifact_root);
	free(trial->directory);
	free(trial->scratch);
	free(trial->program);
	free(trial->bench_path);
}

void trial_announce(const struct trial *trial, const char *step, double done)
{
	if (trial->session->events.step)
		trial->session->events.step(trial->label, step, done);
}

bool trial_can_run(struct trial *trial)
{
	if (!trial->halted && session_is_ending(trial->session)) {
		trial->halted = true;
		trial->record->status = RECORD_INTERRUPTED;
	}
	return !trial->halted;
}

bool trial_can_time(struct trial *trial)
{
	return trial->record->status == RECORD_OK && trial_can_run(trial);
}

const char *trial_getenv(const struct trial *trial, const char *name)
{
	const char *value = pairs_get(&trial->launch.env, name);
	return value ? value : getenv(name);
}

/* A path is given back even if nothing is there, so that exec can say what is wrong with it. */
static char *find_program(const struct trial *trial, const char *name)
{
	if (strchr(name, '/'))
		return path_join(trial->launch.cwd, name);
	return path_find_program(name, trial_getenv(trial, "PATH"), trial->launch.cwd);
}

const char *trial_program(struct trial *trial)
{
	if (!trial->program)
		trial->program = find_program(trial, trial->launch.argv.items[0]);
	return trial->program;
}

static bool spawn(struct trial *trial, struct spawner *spawner, struct spawn_request *request,
		  struct execution *execution)
{
	struct session *session = trial->session;
	request->cwd = trial->launch.cwd;
	request->show_output = session->show_output;
	request->tick = session->events.tick;
	if (session->events.command)
		session->events.command(request->argv);
	struct error *error = session->error.message ? NULL : &session->error;
	if (spawner_run(spawner, request, execution, error) && !execution->figures.cancelled)
		return true;
	trial->halted = true;
	trial->record->status = RECORD_INTERRUPTED;
	trial_keep_output(trial, execution);
	return false;
}

void trial_keep_output(struct trial *trial, struct execution *execution)
{
	if (trial->kept_failure)
		return;
	execution_free(&trial->kept);
	trial->kept = *execution;
	execution->out = execution->err = (struct output){ 0 };
	trial->kept.launch_error = NULL;
}

static bool was_out_of_memory(const struct trial *trial, const struct execution *execution)
{
	bool killed = execution->signal == SIGKILL || execution->exit_code == 128 + SIGKILL;
	return killed && !execution->figures.timed_out && trial->oom_kills >= 0 &&
	       oom_kill_count("") > trial->oom_kills;
}

void trial_fail(struct trial *trial, enum record_status status, const char *step,
		struct execution *execution)
{
	trial->halted |= status != RECORD_FAILED ||
			 (execution->launch_error && trial->workload->spec->runs != 0);
	AUTO_FREE char *ending = execution_describe(execution);
	if (trial->record->status != RECORD_OK) {
		caveat_add(&trial->record->caveats, "later_failure",
			   "The %s also went wrong: it %s. Run with --show-output to see why.",
			   step, ending);
		return;
	}
	trial->record->status = status;
	AUTO_TEXT struct text message = { 0 };
	text_addf(&message, "the %s %s", step, ending);
	int expected = trial->workload->spec->expect_exit;
	if (status == RECORD_FAILED && expected && !execution->launch_error)
		text_addf(&message, ", where expect_exit is %d", expected);
	if (was_out_of_memory(trial, execution)) {
		text_add(&message, ": the kernel ran out of memory");
		caveat_add(
			&trial->record->caveats, "out_of_memory",
			"The kernel killed a process for want of memory while this ran, so this is "
			"no crash. Use a smaller input, or raise the memory limit.");
	}

	AUTO_FREE char *tail = output_last_lines(&execution->err);
	record_set_failure(trial->record, step, message.data, tail);
	trial_keep_output(trial, execution);
	trial->kept_failure = true;
}

static bool run_hook(struct trial *trial, const char *name, const char *script,
		     struct record_execution *entry)
{
	const struct workload_spec *spec = trial->workload->spec;
	AUTO_STRLIST struct strlist environment = { 0 };
	build_environment(trial, NULL, NULL, &environment);
	struct spawn_request request = {
		.program = "/bin/sh",
		.argv = (const char *[]){ "/bin/sh", "-c", script, NULL },
		.envp = strlist_words(&environment),
		.stdin_path = "/dev/null",
		.limits = { .timeout_ns = spec->hook_timeout_ns ? spec->hook_timeout_ns
								: spec->timeout_ns,
			    .grace_ns = GRACE_NS,
			    .keep_leftovers = true },
		.outlives_interrupt = str_equal(name, "reset") || str_equal(name, "cleanup"),
	};
	AUTO_EXECUTION struct execution execution = { 0 };
	bool ended = spawn(trial, &trial->hooks, &request, &execution);
	execution_to_record(&execution, entry);
	if (!ended)
		return false;
	if (execution.exit_code == 0 && !execution.launch_error && !execution.figures.timed_out)
		return true;
	trial_fail(trial, RECORD_HOOK_FAILED, name, &execution);
	return false;
}

void trial_set_up(struct trial *trial)
{
	trial->began = trial_can_run(trial);
	if (trial->began && trial->launch.setup) {
		trial_announce(trial, "setup", 0);
		trial->record->setup = record_execution_new();
		run_hook(trial, "setup", trial->launch.setup, trial->record->setup);
	}
}

void trial_clean_up(struct trial *trial)
{
	if (trial->began && trial->launch.cleanup) {
		trial_announce(trial, "cleanup", 1);
		trial->record->cleanup = record_execution_new();
		run_hook(trial, "cleanup", trial->launch.cleanup, trial->record->cleanup);
	}
	struct keeper_reply swept = spawner_close(&trial->hooks);
	if (swept.left_behind)
		caveat_add(&trial->record->caveats, "processes_left_behind",
			   "Hooks left %d running (%s), which profrun ended after cleanup. "
			   "Stop them in `cleanup`.",
			   swept.left_behind, swept.left_behind_name);
	if (trial->record->status == RECORD_OK || trial->record->status == RECORD_INTERRUPTED)
		tree_remove(trial->scratch, NULL);
}

bool trial_prepare(struct trial *trial)
{
	return !trial->launch.prepare || run_hook(trial, "prepare", trial->launch.prepare,
						  execution_list_add(&trial->record->prepares));
}

void trial_reset(struct trial *trial)
{
	if (trial->launch.reset)
		run_hook(trial, "reset", trial->launch.reset,
			 execution_list_add(&trial->record->resets));
}

static struct keeper_request workload_limits(const struct workload_spec *spec, bool wrapped,
					     int64_t timeout_ns)
{
	struct keeper_request limits = {
		.timeout_ns = timeout_ns,
		.stop_after_ns = spec->stop_after_ns,
		.stop_signal = spec->stop_signal,
		.grace_ns = wrapped || spec->stop_after_ns ? LONG_GRACE_NS : GRACE_NS,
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

bool trial_execute(struct trial *trial, const struct wrapped_command *wrapped, int64_t timeout_ns,
		   struct execution *execution, struct bench_rows *rows)
{
	AUTO_STRLIST struct strlist environment = { 0 };
	AUTO_FREE char *wrapper = wrapped ? find_program(trial, wrapped->argv.items[0]) : NULL;
	if (wrapped)
		build_environment(trial, wrapped, trial->bench_path, &environment);
	struct spawn_request request = {
		.program = wrapped ? wrapper : trial_program(trial),
		.argv = strlist_words(wrapped ? &wrapped->argv : &trial->launch.argv),
		.envp = strlist_words(wrapped ? &environment : &trial->environment),
		.stdin_path = trial->launch.stdin_path,
		.limits = workload_limits(trial->workload->spec, wrapped, timeout_ns),
	};
	empty_bench_file(trial);
	bool ended = spawn(trial, &trial->session->spawner, &request, execution);
	bench_rows_read(trial->bench_path, rows);
	return ended;
}

bool trial_went_as_expected(const struct trial *trial, const struct execution *execution)
{
	const struct workload_spec *spec = trial->workload->spec;
	if (execution->launch_error || execution->figures.timed_out || execution->figures.cancelled)
		return false;
	if (execution->figures.stopped)
		return !execution->signal || execution->signal == spec->stop_signal;
	return execution->exit_code == spec->expect_exit;
}

char *trial_describe_leftovers(const struct keeper_reply *figures)
{
	return xasprintf(
		"It left processes running (%s), which profrun killed when the first one "
		"ended. Their later work is not in the figures; make the command wait for them.",
		figures->left_behind_name);
}

static void keep_bench_file(struct trial *trial)
{
	AUTO_TEXT struct text content = { 0 };
	if (!file_read(trial->bench_path, BENCH_KEPT_LIMIT - trial->bench_bytes_kept, &content,
		       NULL)) {
		caveat_add(&trial->record->caveats, "bench_rows_truncated",
			   "bench.jsonl keeps only the first 16 MiB of rows. Report fewer "
			   "rows to keep them all.");
		return;
	}
	trial->bench_bytes_kept += content.length;
	if (content.length && content.data[content.length - 1] != '\n')
		text_add(&content, "\n");
	AUTO_FREE char *path = path_join(trial->directory, "bench.jsonl");
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd < 0 || !fd_write_all(fd, content.data, content.length))
		error_format_errno(&trial->session->error, "cannot write %s", path);
}

static void add_timed_rows(struct trial *trial, struct bench_rows *rows, bool usable)
{
	bench_table_add(&trial->bench_table, usable ? &rows->medians : NULL);
	if (!rows->row_count && !rows->error_count)
		return;
	if (rows->error_count && !trial->record->structured_parse_errors)
		caveat_add(&trial->record->caveats, "bad_bench_rows",
			   "What the workload wrote to PROFRUN_BENCH_JSONL could not all be "
			   "used (%s). Write one JSON object a line, within the limits in "
			   "profrun-results(5).",
			   rows->first_error);
	trial->record->structured_rows += rows->row_count;
	trial->record->structured_parse_errors += rows->error_count;
	keep_bench_file(trial);
}

void trial_run_plain(struct trial *trial, enum plain_kind kind)
{
	if (!trial_prepare(trial))
		return;
	AUTO_EXECUTION struct execution execution = { 0 };
	CLEANUP(bench_rows_free) struct bench_rows rows = { 0 };
	if (trial_execute(trial, NULL, trial->workload->spec->timeout_ns, &execution, &rows)) {
		bool ok = trial_went_as_expected(trial, &execution);
		struct record_execution *entry =
			execution_list_add(kind == PLAIN_TIMED ? &trial->record->executions
							       : &trial->record->warmup_executions);
		execution_to_record(&execution, entry);
		entry->failed = !ok;
		trial->record->exit_code = entry->exit_code;
		if (kind == PLAIN_TIMED)
			add_timed_rows(trial, &rows, ok);
		if (execution.figures.left_behind) {
			AUTO_FREE char *message = trial_describe_leftovers(&execution.figures);
			caveat_add(&trial->record->caveats, "processes_left_behind", "%s", message);
		}
		trial->output_varies |= trial->kept.figures.pid &&
					trial->kept.out.checksum != execution.out.checksum;
		if (ok)
			trial_keep_output(trial, &execution);
		else
			trial_fail(trial,
				   execution.figures.timed_out ? RECORD_TIMED_OUT : RECORD_FAILED,
				   kind == PLAIN_TIMED ? "workload" : "warmup", &execution);
	}
	trial_reset(trial);
}
