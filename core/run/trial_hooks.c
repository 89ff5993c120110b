/* A trial's setup, prepare, reset and cleanup. They share a keeper, so what one leaves running
 * lives until the trial ends. */
#include "core/run/layout_setup.h"
#include "core/run/run.h"
#include "core/run/trial.h"
#include "lib/base/file.h"

static bool run_hook(struct trial *trial, const char *name, const char *script,
		     struct record_execution *entry)
{
	const struct workload_spec *spec = trial->workload->spec;
	AUTO_STRLIST struct strlist environment = { 0 };
	CLEANUP(layout_setup_end) struct layout_setup layouts = { 0 };
	if (str_equal(name, "setup"))
		layout_setup_begin(&layouts, trial);
	trial_build_environment(trial, &(struct wrapped_command){ .env = layouts.env }, NULL,
				&environment);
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
	bool ended = trial_start(trial, &trial->hooks, &request, &execution) &&
		     trial_finish(trial, &trial->hooks);
	execution_to_record(&execution, entry);
	if (!ended)
		return false;
	if (execution.exit_code == 0 && !execution.launch_error && !execution.figures.timed_out)
		return true;
	trial_fail(trial, RECORD_HOOK_FAILED, name, &execution);
	return false;
}

static void note_set_up(const struct trial *trial, bool stands)
{
	if (!trial_keeps_scratch(trial->workload))
		return;
	AUTO_FREE char *path = path_join(trial->workload->variant->kept, RUN_KEPT_SET_UP);
	if (stands)
		file_write(path, "", 0, NULL);
	else
		tree_remove(path, NULL);
}

void trial_set_up(struct trial *trial)
{
	trial->began = trial_can_run(trial);
	if (trial->began && trial->launch.setup) {
		trial_announce(trial, "setup", 0);
		trial->record->setup = record_execution_new();
		note_set_up(trial,
			    run_hook(trial, "setup", trial->launch.setup, trial->record->setup));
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
	if (swept.left_behind) {
		note_set_up(trial, false);
		caveat_add(&trial->record->caveats, "processes_left_behind",
			   "Hooks left %d running (%s), which profrun ended after cleanup. "
			   "Stop them in `cleanup`.",
			   swept.left_behind, swept.left_behind_name);
	}
	if (!trial_keeps_scratch(trial->workload) &&
	    (trial->record->status == RECORD_OK || trial->record->status == RECORD_INTERRUPTED))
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
