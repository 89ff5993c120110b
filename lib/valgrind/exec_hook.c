/* valgrind-exec-hook: keeps the files of a program that is being replaced by exec.
 *
 * Valgrind follows an exec by running $VALGRIND_LAUNCHER, which starts the process's log and output
 * afresh. This stands in for the launcher: it moves them aside, and runs the real one. */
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

static bool move(const char *from, const char *to, const char *extension)
{
	char old_path[2 * PATH_MAX], new_path[2 * PATH_MAX];
	snprintf(old_path, sizeof old_path, "%s%s", from, extension);
	snprintf(new_path, sizeof new_path, "%s%s", to, extension);
	return rename(old_path, new_path) == 0;
}

static void keep_files(const char *folder)
{
	char own[PATH_MAX], snapshot[PATH_MAX], kept[PATH_MAX], log[PATH_MAX];
	long pid = getpid();
	snprintf(own, sizeof own, NAME_AT_END, folder, pid);
	snprintf(snapshot, sizeof snapshot, NAME_AT_EXEC, folder, pid);
	snprintf(log, sizeof log, NAME_AT_END ".log", folder, pid);
	int count = 0;
	do
		snprintf(kept, sizeof kept, NAME_BEFORE_EXEC, folder, pid, ++count);
	while (access(kept, F_OK) == 0);
	rename(log, kept);
	note_cwd(kept);
	/* Callgrind writes its own file before an exec, and the other tools need a snapshot. */
	if (!move(own, kept, OUTPUT_EXTENSION) && move(snapshot, kept, OUTPUT_EXTENSION))
		move(snapshot, kept, EXIT_EXTENSION);
}

/* For a program that is started with a cleared environment. */
static void preload_again(const char *library, const char *folder)
{
	setenv(SNAPSHOT_VARIABLE, folder, 1);
	const char *others = getenv("LD_PRELOAD");
	char *all;
	if ((others && strstr(others, SNAPSHOT_LIBRARY)) || strpbrk(library, " :$") ||
	    asprintf(&all, "%s:%s", library, others ? others : "") < 0)
		return;
	setenv("LD_PRELOAD", all, 1);
	free(all);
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
	keep_files(folder);
	const char *library = option_value(argv, EXEC_HOOK_SNAPSHOTS);
	if (library)
		preload_again(library, folder);
	/* The launcher appends its own path to the environment, and valgrind takes the first. */
	char self[PATH_MAX] = "";
	if (readlink("/proc/self/exe", self, sizeof self - 1) > 0)
		setenv(EXEC_HOOK_VARIABLE, self, 1);
	execv(launcher, argv);
	perror(launcher);
	return 127;
}
