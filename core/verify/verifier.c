#include "core/verify/verifier.h"

#include <math.h>
#include <signal.h>

#include "core/process/environment.h"
#include "core/process/interrupt.h"
#include "core/run/facts.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#define RUN_TIMEOUT_NS (600 * NS_PER_S)
#define STOP_TIMEOUT_NS (30 * NS_PER_S)

enum { POLL_MS = 10 };

void verifier_conclude(struct verifier *verifier, const char *name, enum check_result result,
		       const char *format, ...)
{
	va_list args;
	va_start(args, format);
	*ARRAY_ADD(verifier->checks->items, verifier->checks->count) =
		(struct check){ name, result, xvasprintf(format, args) };
	va_end(args);
}

bool use_case_begin(const struct verifier *verifier, struct lane_use_case *use)
{
	const char *root = use->root ? use->root : "capture";
	AUTO_FREE char *cwd = path_absolute(".");
	AUTO_FREE char *program = path_find_program(use->argv[0], NULL, NULL);
	use->directory = path_join(verifier->folder, root);
	tree_remove(use->directory, NULL);
	facts_of_launch(&use->facts, &(struct workload){ .spec = &(struct workload_spec){ 0 } },
			&(struct launch){ .cwd = cwd }, program, 1);
	use->capture = capture_new(&(struct capture_request){
		.lane = verifier->what->lane,
		.options = verifier->what->options,
		.run_directory = verifier->folder,
		.artifact_root = root,
		.input = use->input,
		.facts = &use->facts,
		.dry_run = use->dry_run,
		.cancelled = interrupt_pending,
	});
	return capture_next(use->capture, use->argv, &use->command);
}

void use_case_execute(struct lane_use_case *use)
{
	AUTO_STRLIST struct strlist environment = { 0 };
	environment_build(&environment, use->command.clear_env, &use->command.env);
	AUTO_FREE char *program = path_find_program(use->command.argv.items[0], NULL, NULL);
	int64_t timeout_ns = capture_timeout_ns(use->capture);
	struct spawn_request request = {
		.program = program,
		.argv = strlist_words(&use->command.argv),
		.envp = strlist_words(&environment),
		.cwd = ".",
		.stdin_path = use->stdin_path ? use->stdin_path : "/dev/null",
		.limits = { .timeout_ns = timeout_ns ? timeout_ns : RUN_TIMEOUT_NS,
			    .grace_ns = STOP_TIMEOUT_NS,
			    .stop_signal = SIGTERM },
	};
	struct spawner spawner = { 0 };
	if (spawner_start(&spawner, &request, &use->execution, NULL)) {
		const char *awaited = use->stop_once_written;
		while (awaited && spawner_is_running(&spawner) && !file_exists(awaited))
			spawner_wait(POLL_MS);
		if (awaited && spawner_is_running(&spawner))
			spawner_stop(&spawner);
		spawner_finish(&spawner, NULL);
	}
	spawner_close(&spawner);
}

void use_case_report(struct lane_use_case *use, const struct execution *execution)
{
	AUTO_PAIRS struct pairs facts = { 0 };
	AUTO_FREE char *stderr_path = xasprintf("%s.stderr", use->directory);
	facts_of_execution(&facts, execution, execution->exit_code == 0,
			   &(struct bench_rows){ .allocated_bytes = NAN });
	if (output_store(&execution->err, stderr_path, NULL))
		pairs_set(&facts, "stderr_path", stderr_path);
	AUTO_FREE struct record_execution *entry = record_execution_new();
	execution_to_record(execution, entry);
	capture_add_execution(use->capture, &facts, entry);
}

const char *use_case_reason(const struct lane_use_case *use)
{
	const char *reason = capture_reason(use->capture);
	return reason ? reason : "it gave no reason";
}

void use_case_free(struct lane_use_case *use)
{
	capture_free(use->capture);
	wrapped_command_free(&use->command);
	execution_free(&use->execution);
	pairs_free(&use->facts);
	free(use->directory);
}
