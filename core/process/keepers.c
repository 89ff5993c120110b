#include "core/process/keepers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "core/process/keeper/protocol.h"
#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/proc/tree.h"

#define KILL_PATIENCE_NS (5 * NS_PER_S)

/* Signal handlers walk it, so it changes by one store at a time. */
static struct keeper *volatile keepers;
static volatile sig_atomic_t pauses;

static void signal_keepers(int signal_number)
{
	for (const struct keeper *keeper = keepers; keeper; keeper = keeper->next)
		kill(keeper->pid, signal_number);
}

static void pause_with_keepers(int signal_number)
{
	int saved = errno;
	struct sigaction own;
	signal_keepers(SIGTSTP);
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &own);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &own, NULL);
	signal_keepers(SIGCONT);
	errno = saved;
}

static void count_pause(int signal_number)
{
	pauses++;
}

static void continue_stopped_keepers(int signal_number)
{
	int saved = errno;
	for (const struct keeper *keeper = keepers; keeper; keeper = keeper->next) {
		siginfo_t stop = { 0 };
		if (waitid(P_PID, (id_t)keeper->pid, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
			kill(keeper->pid, SIGCONT);
	}
	errno = saved;
}

static void take_charge(void)
{
	struct sigaction action = { .sa_flags = SA_RESTART }, old;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	action.sa_handler = count_pause;
	sigaction(SIGCONT, &action, NULL);
	action.sa_handler = continue_stopped_keepers;
	sigaction(SIGCHLD, &action, NULL);
	action.sa_handler = pause_with_keepers;
	action.sa_flags |= SA_NODEFER;
	if (sigaction(SIGTSTP, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
		sigaction(SIGTSTP, &action, NULL);
}

static int spawn_keeper(const char *path, const int ends[3], int *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	/* Through high numbers first, so that no end is overwritten before it is copied. */
	int copies[3];
	for (int i = 0; i < 3; i++) {
		copies[i] = fcntl(ends[i], F_DUPFD_CLOEXEC, KEEPER_STDERR_FD + 1);
		posix_spawn_file_actions_adddup2(&actions, copies[i], KEEPER_SOCKET_FD + i);
	}

	posix_spawnattr_t attributes;
	sigset_t all;
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
	/* Binding at start-up keeps the dynamic linker out of the time between clock and exec. */
	int cause =
		posix_spawn(pid, path, &actions, &attributes, (char *[]){ "profrun-keeper", NULL },
			    (char *[]){ "LD_BIND_NOW=1", NULL });
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	for (int i = 0; i < 3; i++)
		cleanup_close(&copies[i]);
	return cause;
}

int keeper_start(struct keeper *keeper, const char *path)
{
	int sockets[2] = { -1, -1 }, out[2] = { -1, -1 }, err[2] = { -1, -1 }, pid = 0;
	take_charge();
	int cause = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0 ||
				    pipe2(out, O_CLOEXEC) != 0 || pipe2(err, O_CLOEXEC) != 0
			    ? errno
			    : spawn_keeper(path, (int[]){ sockets[1], out[1], err[1] }, &pid);
	cleanup_close(&sockets[1]);
	cleanup_close(&out[1]);
	cleanup_close(&err[1]);
	*keeper = (struct keeper){ pid, sockets[0], out[0], err[0], .next = keepers };
	if (cause) {
		keeper_release(keeper);
		return cause;
	}
	fcntl(out[0], F_SETFL, O_NONBLOCK);
	fcntl(err[0], F_SETFL, O_NONBLOCK);
	fcntl(out[0], F_SETPIPE_SZ, KEEPER_PIPE_SIZE);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	keepers = keeper;
	return 0;
}

static void close_ends(struct keeper *keeper)
{
	cleanup_close(&keeper->socket);
	cleanup_close(&keeper->out);
	cleanup_close(&keeper->err);
	keeper->socket = keeper->out = keeper->err = -1;
}

void keeper_release(struct keeper *keeper)
{
	if (keepers == keeper)
		keepers = keeper->next;
	for (struct keeper *other = keepers; other; other = other->next)
		if (other->next == keeper)
			other->next = keeper->next;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	close_ends(keeper);
	*keeper = (struct keeper){ 0 };
}

/* A shell that ran `exec profrun` may have left it children, which are older than any keeper. */
static bool was_left_by(const struct process_stat *keeper, const struct process_stat *process)
{
	for (const struct keeper *other = keepers; other; other = other->next)
		if (other->pid == process->pid)
			return false;
	return process->parent == getpid() && process->session != getsid(0) &&
	       process->start_ticks >= keeper->start_ticks;
}

/* Each one's children then fall to this process in turn. */
static void kill_orphans(const struct process_stat *keeper)
{
	int64_t give_up = clock_monotonic_ns() + KILL_PATIENCE_NS;
	for (bool found = true; found && clock_monotonic_ns() < give_up;) {
		AUTO_TREE struct tree tree = tree_scan(getpid());
		found = false;
		for (size_t i = 0; i < tree.count; i++) {
			if (!was_left_by(keeper, &tree.processes[i]))
				continue;
			kill(tree.processes[i].pid, SIGKILL);
			waitpid(tree.processes[i].pid, NULL, WNOHANG);
			found = true;
		}
		if (found)
			nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
	}
}

void keeper_end(struct keeper *keeper, bool has_swept)
{
	struct process_stat process;
	bool left_orphans = !has_swept && process_read(keeper->pid, &process);
	close_ends(keeper);
	siginfo_t end;
	/* It is reaped only once it is off the list, so that no signal can meet a reused PID. */
	TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)keeper->pid, &end, WEXITED | WNOWAIT));
	int pid = keeper->pid;
	keeper_release(keeper);
	waitpid(pid, NULL, 0);
	if (left_orphans)
		kill_orphans(&process);
}

struct keeper *keepers_first(void)
{
	return keepers;
}

int keepers_pause_count(void)
{
	return pauses;
}
