#include "lib/supervise/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "lib/base/clock.h"

/* Any signal may be a catalog's stop_signal; only those of a real fault are left alone. */
static void block_signals(sigset_t *before)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP };
	sigset_t blocked;
	sigfillset(&blocked);
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		sigdelset(&blocked, faults[i]);
	sigprocmask(SIG_BLOCK, &blocked, before);
}

static _Noreturn void exec_workload(char *const *argv, const sigset_t *mask)
{
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(argv[0], argv);
	int cause = errno;
	fprintf(stderr, "profrun: cannot run %s: %s\n", argv[0], strerror(cause));
	_exit(cause == ENOENT ? 127 : 126);
}

bool supervise_start(struct supervised *child, char *const *argv, void (*in_child)(void *context),
		     void *context, struct error *error)
{
	sigset_t mask, children;
	block_signals(&mask);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	*child = (struct supervised){ .event_fd =
					      signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK) };
	int gate[2];
	if (child->event_fd < 0 || pipe2(gate, O_CLOEXEC) != 0)
		return error_errno(error, "cannot start %s", argv[0]);

	child->pid = fork();
	if (child->pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(gate[1]);
		if (read(gate[0], &(char){ 0 }, 1) != 1)
			_exit(126);
		if (in_child)
			in_child(context);
		exec_workload(argv, &mask);
	}
	close(gate[0]);
	child->gate = gate[1];
	return child->pid > 0 || error_errno(error, "cannot start %s", argv[0]);
}

void supervise_release(struct supervised *child)
{
	if (child->gate >= 0 && write(child->gate, "", 1) != 1)
		kill(child->pid, SIGKILL);
	cleanup_close(&child->gate);
	child->gate = -1;
}

static void reap(struct supervised *child)
{
	struct signalfd_siginfo pending;
	while (read(child->event_fd, &pending, sizeof pending) > 0)
		continue;
	for (int pid, status; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == child->pid) {
			child->ended = true;
			child->wait_status = status;
		}
	}
}

bool supervise_wait(struct supervised *child, int64_t timeout_ns)
{
	int64_t started = clock_monotonic_ns();
	for (reap(child); !child->ended; reap(child)) {
		int64_t left = timeout_ns - (clock_monotonic_ns() - started);
		if (timeout_ns >= 0 && left <= 0)
			break;
		struct timespec timeout = clock_timespec(left);
		ppoll(&(struct pollfd){ child->event_fd, POLLIN }, 1,
		      timeout_ns < 0 ? NULL : &timeout, NULL);
	}
	return child->ended;
}

_Noreturn void supervise_exit(struct supervised *child)
{
	cleanup_close(&child->gate);
	supervise_wait(child, -1);
	fflush(NULL);
	if (!WIFSIGNALED(child->wait_status))
		_exit(WEXITSTATUS(child->wait_status));

	int signal_number = WTERMSIG(child->wait_status);
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, signal_number);
	prctl(PR_SET_DUMPABLE, 0); /* a core file of the supervisor would hide the workload's */
	signal(signal_number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(signal_number);
	_exit(128 + signal_number);
}
