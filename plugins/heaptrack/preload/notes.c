/* The notes, and those of them that are made at the start and at the exit. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "plugins/heaptrack/preload/shim.h"

static char path[PATH_MAX];
static pid_t recorded_pid;

bool notes_are_open(void)
{
	return getpid() == recorded_pid;
}

void note(const char *line)
{
	if (!notes_are_open())
		return;
	int saved = errno;
	const struct iovec parts[] = { { (char *)line, strlen(line) }, { "\n", 1 } };
	long fd = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC,
			  0666);
	if (fd >= 0) {
		syscall(SYS_writev, fd, parts, 2);
		syscall(SYS_close, fd);
	}
	errno = saved;
}

__attribute__((constructor)) static void start(void)
{
	wrap_find_all();
	const char *given = getenv(NOTES_VARIABLE);
	if (!given || strlen(given) >= sizeof path)
		return;
	memcpy(path, given, strlen(given) + 1);
	unsetenv(NOTES_VARIABLE);
	recorded_pid = getpid();
	note(NOTE_STARTED);
	note_all_modules();
	watch_operator_new();
}

/* However they were made, children were waited for, or are still to be, or left no trace. */
static bool may_have_had_children(void)
{
	struct rusage waited;
	siginfo_t child;
	struct sigaction action;
	return (getrusage(RUSAGE_CHILDREN, &waited) == 0 && waited.ru_maxrss > 0) ||
	       waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 ||
	       (sigaction(SIGCHLD, NULL, &action) == 0 &&
		(action.sa_handler == SIG_IGN || action.sa_flags & SA_NOCLDWAIT));
}

__attribute__((destructor)) static void finish(void)
{
	if (may_have_had_children())
		note(NOTE_CHILDREN);
	note(NOTE_EXITED);
}
