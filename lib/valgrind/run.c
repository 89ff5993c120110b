#include "lib/valgrind/run.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/encoding.h"
#include "lib/base/file.h"
#include "lib/valgrind/diagnose.h"
#include "lib/valgrind/exec_hook.h"
#include "lib/valgrind/launch.h"

enum profrun_state valgrind_refuse_file(profrun_job *job, const struct error *error)
{
	job->caveat(job, "capture_unreadable", "%s; %s", error->message,
		    job->fact(job, "offline") ? "give the whole file, as the tool wrote it"
					      : "check that the disk has room, and run again");
	return PROFRUN_TOOL_FAILED;
}

/* Reads the logs of one process: those of the programs that it replaced, then its own. */
static bool read_process(struct valgrind_log *log, const char *folder, const char *name,
			 struct error *error)
{
	long pid = strtol(name, NULL, 10);
	for (int count = 1;; count++) {
		AUTO_FREE char *kept = xasprintf(NAME_BEFORE_EXEC, folder, pid, count);
		if (!file_exists(kept))
			break;
		if (!valgrind_log_read(log, kept, pid, error))
			return false;
	}
	AUTO_FREE char *path = path_join(folder, name);
	if (!valgrind_log_read(log, path, pid, error))
		return false;
	if (!log->count)
		return true;
	struct valgrind_process *process = &log->processes[log->count - 1];
	if (process->log_path)
		return true;
	char *output = xasprintf("%.*s.out", (int)(strlen(path) - strlen(".log")), path);
	process->log_path = STEAL(path);
	if (file_exists(output))
		process->output_path = output;
	else
		free(output);
	return true;
}

static int is_log(const struct dirent *entry)
{
	return str_ends(entry->d_name, ".log");
}

static bool read_folder(struct valgrind_log *log, const char *folder, struct error *error)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_log, versionsort);
	bool ok = true;
	for (int i = 0; i < count; i++) {
		ok = ok && read_process(log, folder, entries[i]->d_name, error);
		free(entries[i]);
	}
	return ok;
}

/* A log starts with a prefix, unless the program's own stderr is mixed into it. */
static bool looks_like_log(const struct valgrind_tool *tool, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char head[256] = "";
	if (fd < 0 || pread(fd, head, sizeof head - 1, 0) < 0)
		return false;
	const char *start = head + utf8_bom_length(head, sizeof head);
	start += strspn(start, " \t\r\n");
	return str_starts(start, "==") || (tool->log_suffices && *start != '{');
}

static bool read_logs(profrun_job *job, const struct valgrind_tool *tool, struct valgrind_run *run,
		      struct error *error)
{
	if (!job->fact(job, "offline"))
		return read_folder(&run->log, job->path(job, VALGRIND_FOLDER), error);
	const char *path = job->path(job, VALGRIND_LOG);
	if (!looks_like_log(tool, path)) {
		run->output = path;
		path = job->option(job, "log");
	}
	return !path || valgrind_log_read(&run->log, path, 0, error);
}

const struct valgrind_process *valgrind_first_process(profrun_job *job,
						      const struct valgrind_log *log)
{
	const char *pid = job->fact(job, "pid");
	const struct valgrind_process *first =
		pid ? valgrind_log_find(log, strtol(pid, NULL, 10)) : NULL;
	return first || !log->count ? first : log->processes;
}

/* The process whose lack of figures makes those of the others beside the point, if there is one. */
static const struct valgrind_process *missed_process(const struct valgrind_run *run,
						     const struct valgrind_process *first)
{
	if (!run->process || isnan(first->figure))
		return first;
	for (size_t i = 0; run->process->is_launcher && i < run->log.count; i++) {
		const struct valgrind_process *process = &run->log.processes[i];
		if (isnan(process->figure) && !process->is_launcher)
			return process;
	}
	return NULL;
}

/* The tools let only the owner read their output, unlike the rest of the run. The workload can
 * write to this folder, so a link in it is never followed. */
static void share_output(const struct valgrind_process *process)
{
	if (!process->log_path || !process->output_path)
		return;
	AUTO_CLOSE int fd =
		open(process->output_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat log, output;
	if (fd >= 0 && fstat(fd, &output) == 0 && S_ISREG(output.st_mode) && output.st_nlink == 1 &&
	    lstat(process->log_path, &log) == 0 && S_ISREG(log.st_mode))
		fchmod(fd, log.st_mode & 0666);
}

void valgrind_move_to_artifacts(profrun_job *job, struct valgrind_run *run,
				const struct valgrind_process *process)
{
	if (job->fact(job, "offline") || !process)
		return;
	share_output(process);
	if (process->log_path)
		rename(process->log_path, job->path(job, VALGRIND_LOG));
	if (process->output_path) {
		const char *artifact = job->path(job, VALGRIND_OUTPUT);
		run->output = rename(process->output_path, artifact) == 0 ? artifact
									  : process->output_path;
	}
	rmdir(job->path(job, VALGRIND_FOLDER)); /* if that was the only process */
}

/* The core reports how the first process of a live run ended. */
void valgrind_report_crash(profrun_job *job, const struct valgrind_log *log,
			   const struct valgrind_process *measured)
{
	if (job->fact(job, "failed") || job->fact(job, "stopped"))
		return;
	for (size_t i = 0; i < log->count; i++) {
		const struct valgrind_process *process = &log->processes[i];
		/* These two are how pipelines and servers end their helpers. */
		if (!process->signal ||
		    (measured && process != measured &&
		     (strstr(process->signal, "SIGPIPE") || strstr(process->signal, "SIGTERM"))))
			continue;
		job->caveat(job, "workload_failed",
			    "process %ld was ended by %s, so the figures cover only what ran until "
			    "then; fix that and run again",
			    process->pid, process->signal);
		return;
	}
}

void valgrind_check_command(profrun_job *job, struct valgrind_run *run, const char *command,
			    bool ran_launcher)
{
	if (!command || !job->fact(job, "offline") ||
	    !(ran_launcher || valgrind_names_launcher(command)))
		return;
	run->is_partial = true;
	job->caveat(job, "launcher_measured",
		    "the figures are those of `%.200s` itself, and of no program that it started; "
		    "to count them all, run the command under the lane",
		    command);
}

enum profrun_state valgrind_run_read(profrun_job *job, const struct valgrind_tool *tool,
				     struct valgrind_run *run)
{
	AUTO_ERROR struct error error = { 0 };
	if (!read_logs(job, tool, run, &error))
		return valgrind_refuse_file(job, &error);
	job->tool(job, "valgrind", run->log.version);
	return PROFRUN_OK;
}

enum profrun_state valgrind_run_choose(profrun_job *job, const struct valgrind_tool *tool,
				       struct valgrind_run *run)
{
	struct valgrind_log *log = &run->log;
	if (run->output) {
		valgrind_report_crash(job, log, NULL);
		return valgrind_spoiled_run(job, log) ? PROFRUN_TOOL_FAILED : PROFRUN_OK;
	}

	for (size_t i = 0; i < log->count; i++)
		log->processes[i].figure = tool->measure(&log->processes[i]);
	const struct valgrind_process *first = valgrind_first_process(job, log);
	valgrind_find_forks(log, first);
	valgrind_identify_programs(job, tool, log);
	run->process = valgrind_choose_process(log);
	const struct valgrind_process *missed = missed_process(run, first);
	valgrind_move_to_artifacts(job, run, missed ? missed : run->process);
	if (valgrind_spoiled_run(job, log))
		return PROFRUN_TOOL_FAILED;
	if (missed || !run->process) {
		valgrind_explain_no_figures(job, tool->name, missed);
		return PROFRUN_TOOL_FAILED;
	}
	valgrind_report_crash(job, log, run->process);
	run->is_partial = valgrind_report_processes(job, tool, log, run->process);
	if (log->count == 1)
		valgrind_check_command(job, run, run->process->command, false);
	if (!job->fact(job, "offline") && run->process->command)
		run->program =
			valgrind_program_after(job, run->process, run->process->earlier.count);
	return PROFRUN_OK;
}

enum profrun_state valgrind_run_open(profrun_job *job, const struct valgrind_tool *tool,
				     struct valgrind_run *run)
{
	enum profrun_state state = valgrind_run_read(job, tool, run);
	return state == PROFRUN_OK ? valgrind_run_choose(job, tool, run) : state;
}

void valgrind_run_free(struct valgrind_run *run)
{
	valgrind_log_free(&run->log);
	free(run->program);
}
