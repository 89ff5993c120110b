/* valgrind-exec-hook: keeps the log of a program that is being replaced by exec.
 *
 * Valgrind follows an exec by running $VALGRIND_LAUNCHER, which starts the process's log afresh.
 * Nothing would then show that counts were lost, or tell a forked child from a new program. This
 * stands in for the launcher: it moves the log aside, and runs the real one. */
#include "lib/valgrind/exec_hook.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *option_value(char **argv, const char *prefix)
{
	for (; *argv; argv++)
		if (strncmp(*argv, prefix, strlen(prefix)) == 0)
			return *argv + strlen(prefix);
	return NULL;
}

/* The next log names its program by a path that may be relative. */
static void note_cwd(const char *log)
{
	char cwd[PATH_MAX];
	bool fits_a_line = getcwd(cwd, sizeof cwd) && !strchr(cwd, '\n');
	int fd = open(log, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return;
	dprintf(fd, "==%ld== " EXEC_HOOK_CWD_LABEL " %s\n", (long)getpid(), fits_a_line ? cwd : "");
	close(fd);
}

static void keep_log(const char *folder)
{
	char log[PATH_MAX], kept[PATH_MAX];
	long pid = getpid();
	snprintf(log, sizeof log, "%s/%ld.log", folder, pid);
	int count = 0;
	do
		snprintf(kept, sizeof kept, EXEC_HOOK_KEPT_LOG, folder, pid, ++count);
	while (access(kept, F_OK) == 0);
	rename(log, kept);
	note_cwd(kept);
}

int main(int argc, char **argv)
{
	const char *launcher = option_value(argv, EXEC_HOOK_LAUNCHER);
	const char *folder = option_value(argv, EXEC_HOOK_FOLDER);
	if (!launcher || !folder) {
		fputs("valgrind-exec-hook is run by profrun's valgrind lanes, not by hand\n",
		      stderr);
		return 2;
	}
	keep_log(folder);
	/* The launcher appends its own path to the environment, and valgrind takes the first. */
	char self[PATH_MAX] = "";
	if (readlink("/proc/self/exe", self, sizeof self - 1) > 0)
		setenv(EXEC_HOOK_VARIABLE, self, 1);
	execv(launcher, argv);
	perror(launcher);
	return 127;
}
