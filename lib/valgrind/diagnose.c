#include "lib/valgrind/diagnose.h"

#include <string.h>

#include "lib/base/text.h"
#include "lib/valgrind/launch.h"

static const struct {
	const char *kind, *what, *remedy;
} explanations[] = {
	[VALGRIND_GAVE_UP] = { "tool_aborted", "valgrind gave up",
			       "its log has the details, and the option valgrind_args passes any "
			       "flag that it asks for" },
	[VALGRIND_LOST_SIGNAL] = { "tool_aborted", "callgrind could not follow a signal handler",
				   "for a Go program, set GODEBUG=asyncpreemptoff=1; for another, "
				   "use the perf lane" },
	[VALGRIND_ABORTED_PROGRAM] = { "tool_aborted", "valgrind aborted the program",
				       "avoid that call, or use the memory lane" },
	[VALGRIND_SANITIZER] = { "sanitizer_build", "a sanitizer's build cannot run under valgrind",
				 "build without -fsanitize" },
	[VALGRIND_SETUID] = { "setuid_binary", "valgrind cannot run a privileged program",
			      "profile a copy without the privilege, or pass --trace-children-skip "
			      "in valgrind_args" },
	[VALGRIND_CANNOT_WRITE] = { "not_stored", "valgrind could not write its output",
				    "check that the run's folder is still there, can be written "
				    "and has room" },
	[VALGRIND_BAD_DEBUG_INFO] = { "unreadable_debug_info",
				      "valgrind cannot read the program's debug information",
				      "build with -gdwarf-4, or use a newer valgrind" },
	[VALGRIND_BAD_INSTRUCTION] = { "unsupported_instruction",
				       "the program has an instruction that valgrind cannot run",
				       "build without -march=native; for AVX-512, add "
				       "-mno-avx512f" },
};

static void explain_trouble(profrun_job *job, const struct valgrind_process *process)
{
	job->caveat(job, explanations[process->trouble].kind, "%s (\"%s\"); %s",
		    explanations[process->trouble].what, process->trouble_line,
		    explanations[process->trouble].remedy);
}

/* A sanitizer, and valgrind before it has opened its log, complain on stderr. */
static void read_stderr(profrun_job *job, struct valgrind_log *heard)
{
	const char *path = job->fact(job, "stderr_path");
	if (path)
		valgrind_log_read(heard, path, 1, NULL);
}

static bool ran_sanitizer(profrun_job *job)
{
	CLEANUP(valgrind_log_free) struct valgrind_log heard = { 0 };
	if (job->fact(job, "failed"))
		read_stderr(job, &heard);
	if (!heard.count || heard.processes->trouble != VALGRIND_SANITIZER)
		return false;
	explain_trouble(job, heard.processes);
	return true;
}

bool valgrind_spoiled_run(profrun_job *job, const struct valgrind_log *log)
{
	const struct valgrind_process *survivor = NULL;
	for (size_t i = 0; i < log->count; i++) {
		const struct valgrind_process *process = &log->processes[i];
		/* Libraries probe the processor by trying an instruction and catching SIGILL. */
		if (process->trouble == VALGRIND_BAD_INSTRUCTION && !process->signal &&
		    !job->fact(job, "failed")) {
			survivor = process;
		} else if (process->trouble) {
			explain_trouble(job, process);
			return true;
		}
	}
	if (survivor)
		explain_trouble(job, survivor);
	return ran_sanitizer(job);
}

/* Valgrind's first complaint, which names the cause, or else the last line. */
static const char *telling_line(const struct strlist *lines, bool complaints_only)
{
	for (size_t i = 0; i < lines->count; i++)
		if (str_starts(lines->items[i], "valgrind: "))
			return lines->items[i];
	for (size_t i = lines->count; !complaints_only && i-- > 0;)
		if (lines->items[i][0])
			return lines->items[i];
	return NULL;
}

static void explain_live(profrun_job *job, const char *tool, const struct valgrind_process *process)
{
	CLEANUP(valgrind_log_free) struct valgrind_log heard = { 0 };
	read_stderr(job, &heard);
	const char *signal = job->fact(job, "signal"), *code = job->fact(job, "exit_code");
	bool killed = signal && !str_equal(signal, "0");
	bool succeeded = !killed && str_equal(code, "0");
	/* Before the banner, anything in the log is a complaint. After it, stderr is the
	 * workload's. */
	bool started = process && process->command;
	const char *line = process ? telling_line(&process->last_lines, started) : NULL;
	if (!line && heard.count)
		line = telling_line(&heard.processes->last_lines, started && (killed || succeeded));

	if (!started && heard.count && heard.processes->trouble)
		explain_trouble(job, heard.processes);
	else if (line)
		job->caveat(job, "capture_missing",
			    "%s left no figures (\"%s\"); put that right and run again", tool,
			    line);
	else if (killed)
		job->caveat(job, "capture_missing",
			    "%s left no figures: it was killed by signal %s before it could write "
			    "them; let the program end by itself or by SIGTERM",
			    tool, signal);
	else
		job->caveat(
			job, "capture_missing",
			"%s left no figures, and the exit status was %s; check that no process is "
			"ended by SIGKILL, and that the run's folder is still there and has room",
			tool, code ? code : "unknown");
}

void valgrind_explain_no_figures(profrun_job *job, const char *tool,
				 const struct valgrind_process *process)
{
	const char *path = job->path(job, VALGRIND_LOG);
	if (!job->fact(job, "offline"))
		explain_live(job, tool, process);
	else if (process && process->command)
		job->caveat(
			job, "capture_unreadable",
			"%s: the log of `%s` holds no figures of %s; give the tool's output file, "
			"and if there is none, the program was killed or called exec: run "
			"valgrind with --trace-children=yes",
			path, process->command, tool);
	else
		job->caveat(job, "capture_unreadable",
			    "%s:1: neither an output file nor a log of %s; give the "
			    "file that --%s-out-file names",
			    path, tool, tool);
}
