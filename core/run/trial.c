#include "core/run/trial.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "core/catalog/template.h"
#include "core/host/oom.h"
#include "core/process/environment.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

void trial_build_environment(const struct trial *trial, const struct wrapped_command *wrapped,
			     const char *bench_path, struct strlist *environment)
{
	AUTO_PAIRS struct pairs changes = { 0 };
	bool clear = wrapped && wrapped->clear_env;
	if (!clear)
		pairs_set(&changes, "PWD", trial->launch.cwd);
	pairs_set_all(&changes, &trial->launch.env);
	if (bench_path)
		pairs_set(&changes, "PROFRUN_BENCH_JSONL", bench_path);
	if (bench_path && trial->asks_google)
		pairs_set(&changes, "BENCHMARK_OUT", bench_path);
	if (bench_path && trial->workload->spec->bench_min_time_ns) {
		AUTO_FREE char *ns =
			xasprintf("%" PRId64, trial->workload->spec->bench_min_time_ns);
		pairs_set(&changes, "PROFRUN_BENCH_MIN_TIME_NS", ns);
	}
	if (wrapped)
		pairs_set_all(&changes, &wrapped->env);
	environment_build(environment, clear, &changes);
}

static struct error *first_error(struct session *session)
{
	return session->error.message ? NULL : &session->error;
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
			spawner_add_temporary(&trial->session->spawner, path,
					      first_error(trial->session));
			trial->bench_path = STEAL(path);
			strlist_free(&trial->environment);
			trial_build_environment(trial, NULL, trial->bench_path,
						&trial->environment);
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

bool trial_keeps_scratch(const struct workload *workload)
{
	return workload->variant && workload->variant->kept;
}

/* As long for every variant, so that it cannot tell them apart. */
char *trial_scratch_path(const char *run_directory, const struct workload *workload)
{
	if (trial_keeps_scratch(workload))
		return path_join(workload->variant->kept, "scratch");
	return xasprintf("%s/scratch/%06zu", run_directory, workload->index);
}

static void move_port(struct trial *trial)
{
	if (!port_choose(&trial->port, &trial->session->error))
		return;
	launch_free(&trial->launch);
	workload_launch_on_port(trial->workload, trial->scratch, trial->port.number,
				&trial->launch);
	strlist_free(&trial->environment);
	trial_build_environment(trial, NULL, trial->bench_path, &trial->environment);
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
	    (trial_keeps_scratch(workload) || tree_remove(trial->scratch, error)) &&
	    directory_make(trial->directory, error) &&
	    (!trial->launch.uses_scratch || directory_make(trial->scratch, error)))
		trial_make_bench_file(trial);
	/* The record keeps {port}, so that its command is the same in every run. */
	if (!error->message && trial->launch.needs_port)
		move_port(trial);
}

void trial_renew_port(struct trial *trial)
{
	const struct workload_spec *spec = trial->workload->spec;
	const struct variant *variant = trial->workload->variant;
	bool in_environment = template_pairs_mention(&spec->env, "port") ||
			      (variant && template_pairs_mention(&variant->env, "port"));
	bool setup_has_it =
		spec->setup && (in_environment || template_mentions(spec->setup, "port"));
	if (trial->port.number && !setup_has_it && !port_is_free(trial->port.number))
		move_port(trial);
}

void trial_free(struct trial *trial)
{
	if (trial->bench_path)
		unlink(trial->bench_path);
	port_release(&trial->port);
	launch_free(&trial->launch);
	execution_free(&trial->kept);
	strlist_free(&trial->environment);
	record_free(trial->record);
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
char *trial_find_program(const struct trial *trial, const char *name)
{
	if (strchr(name, '/'))
		return path_join(trial->launch.cwd, name);
	return path_find_program(name, trial_getenv(trial, "PATH"), trial->launch.cwd);
}

const char *trial_program(struct trial *trial)
{
	if (!trial->program)
		trial->program = trial_find_program(trial, trial->launch.argv.items[0]);
	return trial->program;
}

static bool note_interrupt(struct trial *trial, struct execution *execution)
{
	trial->halted = true;
	trial->record->status = RECORD_INTERRUPTED;
	trial_keep_output(trial, execution);
	return false;
}

bool trial_start(struct trial *trial, struct spawner *spawner, struct spawn_request *request,
		 struct execution *execution)
{
	struct session *session = trial->session;
	request->cwd = trial->launch.cwd;
	request->show_output = session->show_output;
	request->tick = session->events.tick;
	if (session->events.command)
		session->events.command(request->argv);
	return spawner_start(spawner, request, execution, first_error(session)) ||
	       note_interrupt(trial, execution);
}

bool trial_finish(struct trial *trial, struct spawner *spawner)
{
	struct execution *execution = spawner->execution;
	bool finished = spawner_finish(spawner, first_error(trial->session));
	trial->used_cpu_ns += execution->figures.user_ns + execution->figures.system_ns;
	return (finished && !execution->figures.cancelled) || note_interrupt(trial, execution);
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

void trial_fail_with(struct trial *trial, enum record_status status, const char *step,
		     const char *message, const char *output_tail)
{
	if (trial->record->status != RECORD_OK)
		return;
	trial->record->status = status;
	record_set_failure(trial->record, step, message, output_tail);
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
	trial_fail_with(trial, status, step, message.data, tail);
	trial_keep_output(trial, execution);
	trial->kept_failure = true;
}

char *trial_describe_leftovers(const struct keeper_reply *figures)
{
	return xasprintf(
		"It left processes running (%s), which profrun killed when the first one "
		"ended. Their later work is not in the figures; make the command wait for them.",
		figures->left_behind_name);
}
