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

/* Half of the core's grace period; the rest is for writing the capture. */
#define SHUTDOWN_NS (5 * NS_PER_S)
#define ATTACHED_LOOK_NS (10 * NS_PER_MS)

/* Any signal may be a catalog's stop_signal; only those of a real fault are left alone. */
void supervise_block_signals(sigset_t *before)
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
	supervise_block_signals(&mask);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	*child = (struct supervised){ .event_fd =
					      signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK) };
	int gate[2];
	if (child->event_fd < 0 || pipe2(gate, O_CLOEXEC) != 0)
		return error_errno(error, "cannot start %s", argv[0]);

	prctl(PR_SET_CHILD_SUBREAPER, 1);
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

/* The core signals parents first. A workload may signal its own group, which stops nothing. */
static bool core_sent_signal(void)
{
	sigset_t any;
	sigfillset(&any);
	sigdelset(&any, SIGCHLD);
	for (siginfo_t info; sigtimedwait(&any, &info, &(struct timespec){ 0 }) > 0;)
		if (info.si_code == SI_USER && info.si_pid == getppid())
			return true;
	return false;
}

void supervise_note_end(struct supervised *child, int pid, int wait_status)
{
	if (pid != child->pid || child->ends_by_ns)
		return;
	child->wait_status = wait_status;
	child->ends_by_ns = clock_monotonic_ns() + (core_sent_signal() ? SHUTDOWN_NS : 0);
}

bool supervise_has_ended(struct supervised *child)
{
	if (child->is_attached && !child->ended)
		child->ended = child->attached_has_ended(child);
	if (child->ends_by_ns && !child->ended)
		child->ended =
			clock_monotonic_ns() >= child->ends_by_ns ||
			waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT) != 0;
	return child->ended;
}

static void reap(struct supervised *child)
{
	struct signalfd_siginfo pending;
	if (child->is_attached)
		return;
	while (read(child->event_fd, &pending, sizeof pending) > 0)
		continue;
	for (int pid, status; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		supervise_note_end(child, pid, status);
}

bool supervise_wait(struct supervised *child, int64_t timeout_ns)
{
	int64_t started = clock_monotonic_ns();
	for (reap(child); !supervise_has_ended(child); reap(child)) {
		int64_t now = clock_monotonic_ns();
		int64_t left = timeout_ns < 0 ? INT64_MAX : timeout_ns - (now - started);
		if (left <= 0)
			break;
		if (child->ends_by_ns && child->ends_by_ns - now < left)
			left = child->ends_by_ns > now ? child->ends_by_ns - now : 0;
		if (child->is_attached && left > ATTACHED_LOOK_NS)
			left = ATTACHED_LOOK_NS;
		struct timespec timeout = clock_timespec(left);
		ppoll(&(struct pollfd){ child->event_fd, POLLIN }, 1,
		      left == INT64_MAX ? NULL : &timeout, NULL);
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
