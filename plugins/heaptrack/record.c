#include "plugins/heaptrack/record.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/lines.h"
#include "lib/heap/evidence.h"
#include "lib/proc/program.h"
#include "plugins/heaptrack/preload/protocol.h"

#define LIBRARY "libheaptrack_preload.so"
#define SHIM "heaptrack-shim.so"
#define SHIM_NEXT "heaptrack-next.so"
#define INTERPRETER "heaptrack_interpret"

/* Looks under the prefix of the script, wherever distributions put these files. NULL if absent. */
static char *find_part(profrun_job *job, const char *name)
{
	static const char *const folders[] = { "lib/heaptrack",	    "lib/heaptrack/libexec",
					       "lib64/heaptrack",   "lib64/heaptrack/libexec",
					       "libexec/heaptrack", "libexec" };
	const char *script = job->find(job, "heaptrack");
	AUTO_FREE char *real = script ? realpath(script, NULL) : NULL;
	AUTO_FREE char *bin = real ? path_directory(real) : NULL;
	for (size_t i = 0; bin && i < COUNT_OF(folders); i++) {
		AUTO_FREE char *candidate = xasprintf("%s/../%s/%s", bin, folders[i], name);
		char *found = realpath(candidate, NULL);
		if (found)
			return found;
	}
	return NULL;
}

enum profrun_state heaptrack_check_host(profrun_job *job)
{
	AUTO_FREE char *library = find_part(job, LIBRARY);
	AUTO_FREE char *interpreter = find_part(job, INTERPRETER);
	if (library && interpreter)
		return PROFRUN_OK;
	job->caveat(job, "tool_unavailable", "%s was not found; install the package heaptrack",
		    !job->find(job, "heaptrack") ? "heaptrack"
		    : library			 ? INTERPRETER
						 : LIBRARY);
	return PROFRUN_TOOL_MISSING;
}

enum profrun_state heaptrack_wrap(profrun_job *job, const char *const *argv)
{
	AUTO_FREE char *library = find_part(job, LIBRARY);
	const char *shim = job->find(job, SHIM), *next = job->find(job, SHIM_NEXT);
	if (!library || !shim || !next) {
		job->caveat(job, "tool_unavailable", "%s was not found; install %s again",
			    !library ? LIBRARY
			    : shim   ? SHIM_NEXT
				     : SHIM,
			    library ? "profrun" : "heaptrack");
		return PROFRUN_TOOL_MISSING;
	}
	if (strstr(job->path(job, HEAPTRACK_RAW), "$$")) {
		job->caveat(job, "unsupported_path",
			    "heaptrack reads $$ in a path as the pid; choose an output folder "
			    "without it");
		return PROFRUN_TOOL_FAILED;
	}
	job->preload(job, next);
	job->preload(job, library);
	job->preload(job, shim);
	/* Behind heaptrack a sanitized program crashes, so it had better refuse to start. */
	const char *sanitizer = job->fact(job, "env.ASAN_OPTIONS");
	job->env(job, "ASAN_OPTIONS", "verify_asan_link_order=1:%s", sanitizer ? sanitizer : "");
	job->env(job, "DUMP_HEAPTRACK_OUTPUT", "%s", job->path(job, HEAPTRACK_RAW));
	job->env(job, NOTES_VARIABLE, "%s", job->path(job, HEAPTRACK_NOTES));
	job->args(job, argv);
	return PROFRUN_OK;
}

/* If the program allocates before libc has an environment, heaptrack writes to the working folder.
 * An older file of that name is the user's, and stays. */
static int take_stray_recording(profrun_job *job)
{
	const char *cwd = job->fact(job, "cwd"), *pid = job->fact(job, "pid"),
		   *wall = job->fact(job, "wall_ns");
	struct stat notes, stray;
	if (!cwd || !pid || !wall || stat(job->path(job, HEAPTRACK_NOTES), &notes) != 0)
		return -1;
	AUTO_FREE char *path = xasprintf("%s/heaptrack.%s", cwd, pid);
	time_t earliest = notes.st_mtime - strtoll(wall, NULL, 10) / NS_PER_S - 2;
	if (stat(path, &stray) != 0 || stray.st_mtime < earliest)
		return -1;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	unlink(path);
	return fd;
}

/* -1 if there is none, or it is empty. */
static int open_recording(profrun_job *job)
{
	int fd = take_stray_recording(job);
	if (fd < 0)
		fd = open(job->path(job, HEAPTRACK_RAW), O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || (fstat(fd, &status) == 0 && status.st_size > 0))
		return fd;
	close(fd);
	return -1;
}

static bool interpret(profrun_job *job, int raw)
{
	AUTO_FREE char *interpreter = find_part(job, INTERPRETER);
	/* An empty environment keeps it from fetching debug information over the network. */
	char *argv[] = { interpreter, NULL }, *environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, raw, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, job->path(job, HEAPTRACK_DATA),
					 O_WRONLY | O_CREAT | O_TRUNC, 0666);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	pid_t pid;
	int status;
	bool ok = interpreter &&
		  posix_spawn(&pid, interpreter, &actions, NULL, argv, environment) == 0 &&
		  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
	posix_spawn_file_actions_destroy(&actions);
	return ok;
}

static char *first_complaint(profrun_job *job)
{
	const char *path = job->fact(job, "stderr_path");
	AUTO_LINES struct lines lines = { 0 };
	if (!job->fact(job, "failed") || !path || !lines_open(&lines, path, 1 << 16, NULL) ||
	    !lines_next(&lines, NULL))
		return NULL;
	return xasprintf("%.300s", lines.line);
}

static const char *why_not_loaded(profrun_job *job, const char *complaint)
{
	if (complaint && (strstr(complaint, "ASan") || strstr(complaint, "Sanitizer")))
		return "sanitizer_build";
	return job->fact(job, "setuid_binary") ? "setuid_binary" : "capture_missing";
}

static enum profrun_state explain_no_recording(profrun_job *job, bool started, bool exited)
{
	if (job->fact(job, "static_binary"))
		return heap_check_evidence(job, &(struct heap_evidence){ 0 });
	if (exited && !file_exists(job->path(job, HEAPTRACK_RAW))) {
		job->caveat(job, "allocator_traffic_unobserved",
			    "no call reached heaptrack, so the program has an allocator linked in; "
			    "build it to use libc's malloc, or use the massif lane with "
			    "pages_as_heap");
		return PROFRUN_EVIDENCE_INVALID;
	}
	AUTO_FREE char *complaint = first_complaint(job);
	if (started)
		job->caveat(
			job, "capture_missing",
			"heaptrack wrote nothing, as when the program calls exec or _exit or is "
			"killed early, or the disk is full; run the final program directly, or use "
			"the dhat lane");
	else
		job->caveat(job, why_not_loaded(job, complaint),
			    "heaptrack could not be loaded into the program (%s); use a "
			    "dynamically linked build without a sanitizer or setuid",
			    complaint ? complaint : "nothing was said");
	return PROFRUN_TOOL_FAILED;
}

enum profrun_state heaptrack_finish_recording(profrun_job *job, struct heaptrack_notes *notes)
{
	if (!heap_check_language(job, NULL))
		return PROFRUN_EVIDENCE_INVALID;
	/* The loader gives a library's path as the program did, which may be relative. */
	const char *cwd = job->fact(job, "cwd");
	if (cwd && chdir(cwd) != 0)
		perror(cwd);
	heaptrack_notes_read(notes, job->path(job, HEAPTRACK_NOTES));
	bool children = strlist_contains(&notes->facts, NOTE_CHILDREN);
	bool exited = strlist_contains(&notes->facts, NOTE_EXITED);
	AUTO_CLOSE int raw = open_recording(job);

	const char *program = job->fact(job, "program");
	if (program && program_is_launcher(program) && (children || !exited)) {
		job->caveat(job, "launcher_measured",
			    "heaptrack follows neither fork nor exec, so it saw only the shell or "
			    "launcher %s; run the program, or a script's interpreter, directly, or "
			    "use the dhat lane",
			    program);
		return PROFRUN_EVIDENCE_INVALID;
	}
	if (raw < 0)
		return explain_no_recording(job, strlist_contains(&notes->facts, NOTE_STARTED),
					    exited);
	if (!interpret(job, raw)) {
		job->caveat(job, "tool_aborted",
			    INTERPRETER " could not read the recording; check that the disk has "
					"room, and run again");
		return PROFRUN_TOOL_FAILED;
	}
	return PROFRUN_OK;
}
