/* Whether a workload behaves under the lane as it does without it. */
#include <signal.h>
#include <string.h>

#include "core/process/interrupt.h"
#include "core/verify/verifier.h"
#include "lib/base/file.h"

#define SHELL "/bin/sh"
#define INPUT_LINE "a line of input\n"

enum { EXIT_STATUS = 7, ARGUMENTS_LIMIT = 1 << 16 };

/* Runs plan and wrapArgv on a host whose PATH holds nothing. */
static void check_missing_tool(struct verifier *verifier)
{
	AUTO_FREE char *path = xstrdup(getenv("PATH"));
	setenv("PATH", verifier->folder, 1);
	AUTO_USE_CASE struct lane_use_case use = { (const char *[]){ SHELL, NULL },
						   .dry_run = true };
	bool wraps = use_case_begin(verifier, &use);
	AUTO_FREE char *program =
		wraps ? path_find_program(use.command.argv.items[0], NULL, NULL) : NULL;
	if (capture_is_faulty(use.capture))
		verifier_conclude(verifier, "missing tool", CHECK_FAILED, "%s",
				  use_case_reason(&use));
	else if (wraps && !program)
		verifier_conclude(verifier, "missing tool", CHECK_FAILED,
				  "it would run '%s', which is absent; call require in plan",
				  use.command.argv.items[0]);
	else
		verifier_conclude(verifier, "missing tool", CHECK_OK, "%s",
				  wraps ? "it needs nothing on PATH" : use_case_reason(&use));
	if (path)
		setenv("PATH", path, 1);
	else
		unsetenv("PATH");
}

static void check_dry_run(struct verifier *verifier)
{
	AUTO_USE_CASE struct lane_use_case use = { verifier->what->argv, .dry_run = true };
	bool wraps = use_case_begin(verifier, &use);
	if (capture_is_faulty(use.capture))
		verifier_conclude(verifier, "dry run", CHECK_FAILED, "%s", use_case_reason(&use));
	else if (file_exists(use.directory))
		verifier_conclude(
			verifier, "dry run", CHECK_FAILED,
			"it made its folder; leave writing to the command that it builds");
	else if (wraps)
		verifier_conclude(verifier, "dry run", CHECK_OK,
				  "it builds a command without a folder");
	else
		verifier_conclude(verifier, "dry run", CHECK_SKIPPED, "%s", use_case_reason(&use));
}

static bool run(struct verifier *verifier, struct lane_use_case *use, const char *check)
{
	if (!use_case_begin(verifier, use)) {
		verifier_conclude(verifier, check,
				  capture_is_faulty(use->capture) ? CHECK_FAILED : CHECK_SKIPPED,
				  "%s", use_case_reason(use));
		return false;
	}
	use_case_execute(use);
	return !interrupt_pending();
}

static void judge_arguments(struct verifier *verifier, const char *path, const char *const *given)
{
	AUTO_TEXT struct text expected = { 0 }, found = { 0 };
	for (; *given; given++)
		text_addf(&expected, "[%s]", *given);
	file_read(path, ARGUMENTS_LIMIT, &found, NULL);
	if (str_equal(text_string(&found), text_string(&expected)))
		verifier_conclude(verifier, "arguments", CHECK_OK,
				  "awkward ones arrive as they are");
	else
		verifier_conclude(
			verifier, "arguments", CHECK_FAILED,
			"the workload was given %s, and got %.200s; pass argv on with args",
			expected.data, found.length ? found.data : "nothing, or did not run");
}

static void check_passing_on(struct verifier *verifier)
{
	enum { FIRST_AWKWARD = 4 };
	static const char script[] =
		"printf '[%s]' \"$@\" > \"$0\"; read -r line; echo \"$line\"; exit 7";
	AUTO_FREE char *arguments = path_join(verifier->folder, "arguments");
	AUTO_FREE char *input = path_join(verifier->folder, "input");
	const char *const argv[] = { SHELL, "-c",     script,	  arguments,	  "a  b", "",
				     "--",  "--help", "'\"\\$0*", "%s%p\xc3\xa9", NULL };
	AUTO_USE_CASE struct lane_use_case use = { argv, .stdin_path = input };
	file_write(input, INPUT_LINE, strlen(INPUT_LINE), NULL);
	if (!run(verifier, &use, "exit status"))
		return;
	AUTO_FREE char *ending = execution_describe(&use.execution);
	if (use.execution.exit_code == EXIT_STATUS)
		verifier_conclude(verifier, "exit status", CHECK_OK, "it is the workload's");
	else
		verifier_conclude(
			verifier, "exit status", CHECK_FAILED,
			"the workload was to exit with status %d, and the lane's command %s",
			EXIT_STATUS, ending);
	judge_arguments(verifier, arguments, argv + FIRST_AWKWARD);
	const char *output = text_string(&use.execution.out.head);
	if (str_equal(output, INPUT_LINE))
		verifier_conclude(verifier, "stdin, stdout", CHECK_OK, "they are the workload's");
	else
		verifier_conclude(
			verifier, "stdin, stdout", CHECK_FAILED,
			"the workload was to copy one line, and stdout has '%.200s'; leave "
			"both to the workload",
			output);
}

static void check_fatal_signal(struct verifier *verifier)
{
	const char *const argv[] = { SHELL, "-c", "kill -USR1 $$", NULL };
	AUTO_USE_CASE struct lane_use_case use = { argv };
	if (!run(verifier, &use, "fatal signal"))
		return;
	AUTO_FREE char *ending = execution_describe(&use.execution);
	if (use.execution.signal == SIGUSR1)
		verifier_conclude(verifier, "fatal signal", CHECK_OK,
				  "it ends as the workload did");
	else
		verifier_conclude(verifier, "fatal signal",
				  use.execution.exit_code == 128 + SIGUSR1 ? CHECK_WARNING
									   : CHECK_FAILED,
				  "the workload was killed by SIGUSR1, and the lane's command %s; "
				  "raise the same signal",
				  ending);
}

/* The shell's loop ends by itself, in case the lane keeps the signal from it. */
static void check_stop_signal(struct verifier *verifier)
{
	static const char script[] = "trap 'exit 7' TERM; : > \"$0\"; i=0; "
				     "while [ $i -lt 10000000 ]; do i=$((i + 1)); done";
	AUTO_FREE char *ready = path_join(verifier->folder, "ready");
	const char *const argv[] = { SHELL, "-c", script, ready, NULL };
	AUTO_USE_CASE struct lane_use_case use = { argv, .stop_once_written = ready };
	if (!run(verifier, &use, "stop signal"))
		return;
	AUTO_FREE char *ending = execution_describe(&use.execution);
	if (use.execution.exit_code == EXIT_STATUS)
		verifier_conclude(verifier, "stop signal", CHECK_OK,
				  "it waits for the workload to end");
	else
		verifier_conclude(
			verifier, "stop signal", CHECK_WARNING,
			"on SIGTERM the workload was to exit with status %d, and the lane's "
			"command %s, so it may lose its capture under stop_after or a load",
			EXIT_STATUS, ending);
}

void check_running(struct verifier *verifier)
{
	check_missing_tool(verifier);
	check_dry_run(verifier);
	static void (*const checks[])(struct verifier *) = { check_passing_on, check_fatal_signal,
							     check_stop_signal };
	for (size_t i = 0; i < COUNT_OF(checks) && !verifier->what->sample && !interrupt_pending();
	     i++)
		checks[i](verifier);
}
