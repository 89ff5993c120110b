/* valgrind-snapshot.so: has a tool write its figures at each fork and exec.
 *
 * DHAT and massif write only when a process ends. They lose all at an exec, and a forked child
 * starts with a copy of its parent's figures. So at both moments this library forks a copy of the
 * process that ends at once, and renames the files that the tool writes for the copy.
 *
 * It uses valgrind's function wrapping, which also catches libc's calls to itself, as in system().
 */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <valgrind/valgrind.h>

#include "lib/inject/inject.h"
#include "lib/valgrind/exec_hook.h"

static char folder[PATH_MAX];
static pid_t known_pid; /* a new child still has its parent's */

__attribute__((constructor)) static void start(void)
{
	const char *given = getenv(SNAPSHOT_VARIABLE);
	if (RUNNING_ON_VALGRIND && given && strlen(given) < sizeof folder)
		memcpy(folder, given, strlen(given) + 1);
	known_pid = getpid();
}

/* After unshare, the copy would be the new namespace's init, and its end would close that. */
static bool would_found_namespace(void)
{
	char link[64];
	return readlink("/proc/self/ns/pid", link, sizeof link) > 0 &&
	       readlink("/proc/self/ns/pid_for_children", link, sizeof link) < 0;
}

/* At an exit, valgrind would have libc flush the streams that the copy shares with the program. */
static void end_by_signal(void)
{
	sigset_t term;
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	signal(SIGTERM, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &term, NULL);
	kill(getpid(), SIGTERM);
	kill(getpid(), SIGKILL);
}

/* Gives the pid of the copy once it has ended, or -1. It sends no SIGCHLD, and no plain wait() of
 * the program's can find it. */
static long fork_and_end(void)
{
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	long copy = syscall(SYS_clone, 0, 0, 0, 0, 0);
	if (copy == 0)
		end_by_signal();
	if (copy > 0)
		syscall(SYS_wait4, copy, NULL, __WCLONE, NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return copy;
}

enum moment { AT_END, AT_FORK, AT_EXEC };
enum { NAME_BYTES = 48 };

/* The names are relative, since a child of posix_spawn has a small stack. */
static void name_file(char *name, enum moment moment, long pid, const char *extension)
{
	snprintf(name, NAME_BYTES,
		 moment == AT_END    ? NAME_AT_END "%s"
		 : moment == AT_FORK ? NAME_AT_FORK "%s"
				     : NAME_AT_EXEC "%s",
		 ".", pid, extension);
}

/* Renames the files of the copy, or with no copy removes those of an earlier one. */
static void move_files(long copy, enum moment moment)
{
	static const char *const extensions[] = { OUTPUT_EXTENSION, EXIT_EXTENSION };
	int directory = (int)syscall(SYS_openat, AT_FDCWD, folder, O_PATH | O_CLOEXEC);
	char from[NAME_BYTES], to[NAME_BYTES];
	for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++) {
		name_file(from, AT_END, copy, extensions[i]);
		name_file(to, moment, getpid(), extensions[i]);
		if (copy < 0 || renameat(directory, from, directory, to) != 0)
			unlinkat(directory, to, 0);
	}
	name_file(from, AT_END, copy, ".log");
	unlinkat(directory, from, 0);
	syscall(SYS_close, directory);
}

static void take_snapshot(enum moment moment)
{
	int saved = errno;
	if (folder[0] && !would_found_namespace())
		move_files(fork_and_end(), moment);
	errno = saved;
}

/* libc's ways to fork call each other, and only the innermost takes the snapshot. */
static void after_fork(void)
{
	if (getpid() == known_pid)
		return;
	known_pid = getpid();
	take_snapshot(AT_FORK);
}

static void before_exec(int directory, const char *path)
{
	int saved = errno;
	/* execvp tries every folder of PATH. */
	if (syscall(SYS_faccessat, directory, path, F_OK) == 0 || directory != AT_FDCWD)
		take_snapshot(AT_EXEC);
	errno = saved;
}

static void after_failed_exec(void)
{
	int saved = errno;
	if (folder[0])
		move_files(-1, AT_EXEC);
	errno = saved;
}

/* "libcZdZa" is valgrind's spelling of the soname libc.* */
#define WRAPPER(name, parameters) \
	INJECT_EXPORT int I_WRAP_SONAME_FNNAME_ZU(libcZdZa, name) parameters; \
	int I_WRAP_SONAME_FNNAME_ZU(libcZdZa, name) parameters

#define FORK_WRAPPER(name) \
	WRAPPER(name, (void)) \
	{ \
		OrigFn original; \
		long result; \
		VALGRIND_GET_ORIG_FN(original); \
		CALL_FN_W_v(result, original); \
		after_fork(); \
		return (int)result; \
	}

FORK_WRAPPER(fork)
FORK_WRAPPER(_Fork)
FORK_WRAPPER(vfork) /* which is a fork under valgrind */

struct child {
	int (*function)(void *);
	void *argument;
};

static int start_child(void *argument)
{
	const struct child *child = argument;
	after_fork();
	return child->function(child->argument);
}

WRAPPER(clone, (int (*function)(void *), void *stack, int flags, void *argument, void *parent_tid,
		void *storage, void *child_tid))
{
	OrigFn original;
	long result;
	VALGRIND_GET_ORIG_FN(original);
	struct child child = { function, argument };
	/* A new process gets a copy of `child`, where a thread would outlive it. */
	if (!(flags & CLONE_VM) || (flags & CLONE_VFORK)) {
		function = start_child;
		argument = &child;
	}
	CALL_FN_W_7W(result, original, function, stack, (long)flags, argument, parent_tid, storage,
		     child_tid);
	return (int)result;
}

WRAPPER(execve, (const char *path, char **argv, char **environment))
{
	OrigFn original;
	long result;
	VALGRIND_GET_ORIG_FN(original);
	before_exec(AT_FDCWD, path);
	CALL_FN_W_WWW(result, original, path, argv, environment);
	after_failed_exec();
	return (int)result;
}

WRAPPER(fexecve, (int fd, char **argv, char **environment))
{
	OrigFn original;
	long result;
	VALGRIND_GET_ORIG_FN(original);
	before_exec(fd, "");
	CALL_FN_W_WWW(result, original, (long)fd, argv, environment);
	after_failed_exec();
	return (int)result;
}

WRAPPER(execveat, (int directory, const char *path, char **argv, char **environment, int flags))
{
	OrigFn original;
	long result;
	VALGRIND_GET_ORIG_FN(original);
	before_exec(directory, path);
	CALL_FN_W_5W(result, original, (long)directory, path, argv, environment, (long)flags);
	after_failed_exec();
	return (int)result;
}
