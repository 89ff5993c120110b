#include "plugins/perf/import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "lib/base/file.h"

enum { SCRIPT_LINE_LIMIT = 1 << 20, COMPLAINT_BYTES = 300 };

#define FIELDS "comm,pid,tid,time,period,event,ip,sym,symoff,dso"

/* One run of perf. */
struct tool {
	const char *path; /* of the recording */
	int pid, complaints;
	struct lines output;
};

bool import_is_recording(const char *path)
{
	char magic[sizeof "PERFILE"] = "";
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd >= 0 && pread(fd, magic, sizeof magic - 1, 0) > 0 && str_equal(magic, "PERFILE");
}

static bool tool_start(struct tool *tool, const char *const *argv, struct error *error)
{
	int ends[2];
	tool->complaints = memfd_create("complaints", MFD_CLOEXEC);
	if (tool->complaints < 0 || pipe2(ends, O_CLOEXEC) != 0)
		return error_errno(error, "cannot run %s", argv[0]);
	AUTO_CLOSE int from = ends[0];
	AUTO_CLOSE int to = ends[1];
	AUTO_FREE char *name = xasprintf("/proc/self/fd/%d", from);
	if (!lines_open(&tool->output, name, SCRIPT_LINE_LIMIT, error))
		return false;
	tool->output.path = tool->path;
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, to, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, tool->complaints, STDERR_FILENO);
	errno = posix_spawn(&tool->pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return !errno || error_errno(error, "cannot run %s", argv[0]);
}

/* Where perf has failed, its own words explain more than any error in what it printed. */
static bool tool_finish(struct tool *tool, struct error *error)
{
	int status = 0;
	char said[COMPLAINT_BYTES] = "";
	lines_close(&tool->output);
	while (tool->pid && waitpid(tool->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	AUTO_CLOSE int complaints = tool->complaints;
	if (!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE) ||
	    pread(complaints, said, sizeof said - 1, 0) < 0)
		return !error->message;
	for (char *end; (end = strchr(said, '\n'));)
		*end = end[1] ? ' ' : '\0';
	return error_set(error, "perf cannot read %s: %s", tool->path,
			 said[0] ? said : "it failed without a word");
}

/* "BUILD-ID PATH". A recording that went through a pipe lists none. */
static void list_build_ids(const char *path, const char *perf, struct pairs *build_ids)
{
	AUTO_ERROR struct error error = { 0 };
	struct tool tool = { path };
	const char *const argv[] = { perf, "buildid-list", "--force", "--input", path, NULL };
	if (tool_start(&tool, argv, &error)) {
		while (lines_next(&tool.output, &error)) {
			char *rest = tool.output.line, *id = strsep(&rest, " ");
			if (rest && id[0])
				pairs_set(build_ids, rest + strspn(rest, " "), id);
		}
	}
	tool_finish(&tool, &error);
}

bool import_recording(struct capture *capture, const char *path, const char *perf,
		      const char *wanted_event, struct strlist *others, struct error *error)
{
	AUTO_PAIRS struct pairs build_ids = { 0 };
	list_build_ids(path, perf, &build_ids);
	/* clang-format off */
	const char *const argv[] = { perf, "script", "--force", "--input", path, "--header", "--ns",
		"--no-inline", "--no-demangle", "--show-lost-events", "--max-stack", "1024",
		"--fields", FIELDS, NULL };
	/* clang-format on */
	struct tool tool = { path };
	if (tool_start(&tool, argv, error))
		import_script(capture, &tool.output,
			      &(struct import_order){ wanted_event, &build_ids }, others, error);
	return tool_finish(&tool, error);
}
