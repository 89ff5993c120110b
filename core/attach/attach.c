#include "core/attach/attach.h"

#include <signal.h>

#include "core/process/interrupt.h"
#include "core/run/facts.h"
#include "core/run/run_info.h"
#include "core/run/trial.h"
#include "lib/base/file.h"
#include "lib/base/shell.h"

enum { LOOK_MS = 50 };

/* One lane's command while it runs. */
struct watcher {
	const struct lane_use *use;
	struct capture_request capture_request;
	struct capture *capture;
	struct wrapped_command command;
	char *program;
	struct strlist environment;
	struct spawn_request request;
	struct spawner spawner;
	struct execution execution;
	bool has_started;
};

struct attachment {
	const struct attach_target *target;
	int64_t duration_ns;
	struct trial trial;
	struct pairs facts;
	struct watcher *watchers;
	size_t count;
};

static void add_facts(struct pairs *facts, const struct attach_target *target)
{
	AUTO_FREE char *pid = xasprintf("%d", target->process.pid);
	AUTO_FREE char *program = xasprintf("/proc/%s/exe", pid);
	pairs_set(facts, FACT_ATTACH_PID, pid);
	pairs_set(facts, "scope", "attached");
	pairs_set(facts, "program", program);
	pairs_set(facts, "cwd", target->cwd);
}

char *attach_refusal(const struct attach_target *target, const struct lane *lane,
		     const struct pairs *options)
{
	AUTO_PAIRS struct pairs facts = { 0 };
	add_facts(&facts, target);
	const struct capture_request request = { lane, options, .facts = &facts, .dry_run = true };
	struct capture *capture = capture_new(&request);
	char *reason =
		capture_state(capture) == PROFRUN_OK ? NULL : xstrdup(capture_reason(capture));
	capture_free(capture);
	return reason;
}

/* The first interrupt only ends the watching. */
static bool is_interrupted_again(void)
{
	return interrupt_count() > 1;
}

static void prepare(struct attachment *attachment, struct watcher *watcher)
{
	struct trial *trial = &attachment->trial;
	watcher->capture_request = (struct capture_request){
		.lane = watcher->use->lane,
		.options = &watcher->use->options,
		.run_directory = trial->session->store->directory,
		.artifact_root = trial->artifact_root,
		.facts = &attachment->facts,
		.cancelled = is_interrupted_again,
	};
	watcher->capture = capture_new(&watcher->capture_request);
	if (!capture_next(watcher->capture, NULL, &watcher->command))
		return;
	trial_build_environment(trial, &watcher->command, NULL, &watcher->environment);
	watcher->program = trial_find_program(trial, watcher->command.argv.items[0]);
	watcher->request = (struct spawn_request){
		.program = watcher->program,
		.argv = strlist_words(&watcher->command.argv),
		.envp = strlist_words(&watcher->environment),
		.cwd = trial->launch.cwd,
		.stdin_path = "/dev/null",
		.limits = { .stop_signal = SIGTERM, .grace_ns = LONG_GRACE_NS },

		.tick = trial->session->events.tick,
	};
}

static bool is_any_running(const struct attachment *attachment)
{
	for (size_t i = 0; i < attachment->count; i++)
		if (spawner_is_running(&attachment->watchers[i].spawner))
			return true;
	return false;
}

static void watch(struct attachment *attachment)
{
	struct error *error = &attachment->trial.session->error;
	int64_t start = clock_monotonic_ns(), duration_ns = attachment->duration_ns;
	for (struct watcher *each = attachment->watchers;
	     each < attachment->watchers + attachment->count && !error->message; each++)
		each->has_started =
			each->request.argv &&
			spawner_start(&each->spawner, &each->request, &each->execution, error);
	while (is_any_running(attachment) && !interrupt_pending() &&
	       !attach_target_has_ended(attachment->target)) {
		int64_t passed_ns = clock_monotonic_ns() - start;
		int64_t left_ms = duration_ns ? (duration_ns - passed_ns) / NS_PER_MS : LOOK_MS;
		if (left_ms <= 0)
			break;
		trial_announce(&attachment->trial, "attached; Ctrl-C ends it",
			       duration_ns ? (double)passed_ns / duration_ns : 0);
		spawner_wait(left_ms < LOOK_MS ? left_ms : LOOK_MS);
	}
	/* The spawner passes an interrupt on by itself, and a second order would cut the grace
	 * short. */
	for (size_t i = 0; i < attachment->count && !interrupt_pending(); i++)
		if (spawner_is_running(&attachment->watchers[i].spawner))
			spawner_stop(&attachment->watchers[i].spawner);
}

static void add_execution(struct trial *trial, struct watcher *watcher)
{
	const struct execution *execution = &watcher->execution;
	const char *lane = watcher->use->lane->name;
	AUTO_PAIRS struct pairs facts = { 0 };
	AUTO_FREE char *stderr_path = xasprintf("%s/%s.stderr.txt", trial->directory, lane);
	AUTO_FREE char *wall_ns = xasprintf("%lld", (long long)execution->figures.wall_ns);
	pairs_set(&facts, "wall_ns", wall_ns);
	if (output_store(&execution->err, stderr_path, &trial->session->error))
		pairs_set(&facts, "stderr_path", stderr_path);
	/* The other figures would be the watcher's own. */
	AUTO_FREE struct record_execution *entry = record_execution_new();
	entry->wall_ns = (double)execution->figures.wall_ns;
	entry->failed = execution->launch_error ||
			(execution->exit_code != 0 && execution->signal != SIGTERM);
	capture_add_execution(watcher->capture, &facts, entry);
	if (!entry->failed)
		return;
	AUTO_FREE char *ending = execution_describe(execution);
	AUTO_FREE char *message = xasprintf("The lane's command %s. See %s/%s.stderr.txt.", ending,
					    trial->artifact_root, lane);
	capture_fail(watcher->capture, "launch_failed", message);
}

static void finish(struct trial *trial, struct watcher *watcher)
{
	struct error *error = &trial->session->error;
	if (watcher->has_started &&
	    spawner_finish(&watcher->spawner, error->message ? NULL : error))
		add_execution(trial, watcher);
	spawner_close(&watcher->spawner);
	struct record_capture *capture =
		error->message ? NULL : capture_result(watcher->capture, error);
	if (capture)
		capture_list_put(&trial->record->captures, capture);
	capture_free(watcher->capture);
	wrapped_command_free(&watcher->command);
	strlist_free(&watcher->environment);
	execution_free(&watcher->execution);
	free(watcher->program);
}

static void describe_target(struct trial *trial, const struct attach_target *target)
{
	struct record *record = trial->record;
	strlist_free(&record->argv);
	strlist_add_all(&record->argv, strlist_words(&target->argv));
	free(trial->launch.command);
	trial->launch.command = shell_join(strlist_words(&target->argv));
	text_replace(&record->command, trial->launch.command);
	text_replace(&record->cwd, target->cwd);
	text_replace(&record->scope, "attached");
}

static void record_attachment(struct session *session, struct attachment *attachment)
{
	struct trial *trial = &attachment->trial;
	const struct workload *workload = session->catalog->workloads;
	trial_begin(trial, session, workload, 0);
	describe_target(trial, attachment->target);
	add_facts(&attachment->facts, attachment->target);
	attachment->count = session->error.message ? 0 : workload->spec->lane_count;
	attachment->watchers = xcalloc(workload->spec->lane_count, sizeof *attachment->watchers);
	for (size_t i = 0; i < attachment->count; i++) {
		attachment->watchers[i].use = &workload->spec->lanes[i];
		prepare(attachment, &attachment->watchers[i]);
	}
	watch(attachment);
	for (size_t i = 0; i < attachment->count; i++)
		finish(trial, &attachment->watchers[i]);

	trial->record->finished_unix_ns = clock_unix_ns();
	if (!session->error.message)
		trial_store_files(trial);
	if (!session->error.message)
		session_record(session, 0, &(struct record_list){ &trial->record, 1 });
	trial_free(trial);
	spawner_close(&session->spawner);
	pairs_free(&attachment->facts);
	free(attachment->watchers);
}

static enum store_outcome work(struct session *session, void *context, struct error *error)
{
	if (run_info_store(session, RUN_STATUS_RUNNING, &session->error))
		record_attachment(session, context);
	error->message = STEAL(session->error.message);
	run_info_store(session, error->message ? RUN_STATUS_FAILED : RUN_STATUS_COMPLETE,
		       error->message ? NULL : error);
	return error->message ? STORE_FAILED : STORE_OK;
}

enum store_outcome attach_run(const struct run_request *request, const struct attach_target *target,
			      int64_t duration_ns, struct run_result *result, struct error *error)
{
	struct attachment attachment = { target, duration_ns };
	return run_in_folder(request, work, &attachment, result, error);
}
