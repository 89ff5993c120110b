/* See protocol.h. This program uses libc alone, to stay small. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/process/keeper/footprint.h"
#include "core/process/keeper/protocol.h"
#include "core/process/keeper/temporaries.h"
#include "lib/base/clock.h"
#include "lib/proc/tree.h"

#define NEVER INT64_MAX
#define SWEEP_GRACE_NS NS_PER_S
#define KILL_PATIENCE_NS (5 * NS_PER_S)

struct command {
	const struct keeper_request *request;
	const char *program, *cwd, *stdin_path;
	char **argv, **envp;
};

/* Shared with the child, which reads the clock just before exec so that fork is not timed. */
static volatile struct launch_report {
	int64_t started_ns;
	enum launch_step failed_step;
	int error_number;
} * report;

static int signal_fd;
static bool abandoned; /* the runner has gone, or we were told to end */
static bool keeps_leftovers, was_paused; /* of the running command */
static int64_t paused_ns; /* in all */

static bool receive(void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = read(KEEPER_SOCKET_FD, (char *)bytes + done, size - done);
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

static enum launch_step exec_command(const struct keeper_request *request,
				     const struct command *command)
{
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (chdir(command->cwd) != 0)
		return STEP_CWD;
	int input = open(command->stdin_path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input < 0 || dup2(input, STDIN_FILENO) < 0)
		return STEP_STDIN;
	if (request->pin && sched_setaffinity(0, sizeof request->cpus, &request->cpus) != 0)
		return STEP_PIN;
	if (request->no_aslr && personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE) < 0)
		return STEP_ASLR;
	dup2(KEEPER_STDOUT_FD, STDOUT_FILENO);
	dup2(KEEPER_STDERR_FD, STDERR_FILENO);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	report->started_ns = clock_monotonic_ns();
	execvpe(command->program, command->argv, command->envp);
	return STEP_EXEC;
}

static int64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

static void add_usage(struct keeper_reply *reply, const struct rusage *usage)
{
	reply->user_ns += timeval_ns(usage->ru_utime);
	reply->system_ns += timeval_ns(usage->ru_stime);
	reply->switches += usage->ru_nvcsw + usage->ru_nivcsw;
	if (usage->ru_maxrss * INT64_C(1024) > reply->max_rss_bytes)
		reply->max_rss_bytes = usage->ru_maxrss * INT64_C(1024);
}

/* A zombie's usage takes in the children that it waited for, and its CPU clock does not. */
static bool had_children(int zombie, const struct rusage *usage)
{
	int64_t own_ns = process_cpu_ns(zombie);
	return own_ns >= 0 && timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime) > own_ns;
}

/* Reaps what has ended, adds up its figures, and says if any child is left. */
static bool reap(struct keeper_reply *reply)
{
	for (;;) {
		siginfo_t ended = { 0 };
		struct rusage usage;
		/* Only the system call gives the usage of a child that stays a zombie. */
		if (syscall(SYS_waitid, P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL,
			    &usage) != 0)
			return false;
		if (!ended.si_pid)
			return true;
		bool is_first = ended.si_pid == reply->pid && !reply->wall_ns;
		if (is_first)
			reply->wall_ns = clock_monotonic_ns() - report->started_ns;
		reply->several_processes |= !is_first || had_children(ended.si_pid, &usage);
		wait4(ended.si_pid, is_first ? &reply->wait_status : NULL, __WALL, &usage);
		/* A hook is not charged for the end of what an earlier one left running. */
		if (is_first || !keeps_leftovers)
			add_usage(reply, &usage);
	}
}

/* The clock of the time limits, which stands still during a pause. */
static int64_t unpaused_ns(void)
{
	return clock_monotonic_ns() - paused_ns;
}

enum event { EVENT_CHILD, EVENT_DEADLINE, EVENT_CANCEL, EVENT_STOP };

static int next_signal(void)
{
	struct signalfd_siginfo info;
	int number = read(signal_fd, &info, sizeof info) > 0 ? (int)info.ssi_signo : 0;
	was_paused |= number == SIGTSTP || number == SIGCONT;
	abandoned |= number == SIGTERM || number == SIGINT || number == SIGHUP;
	return number;
}

static void pause_tree(void)
{
	int64_t began = clock_monotonic_ns();
	/* Until no process has forked meanwhile. */
	for (int before = -1, now; (now = tree_signal(getpid(), SIGSTOP, NULL)) > before;)
		before = now;
	struct pollfd watched[] = { { signal_fd, POLLIN }, { KEEPER_SOCKET_FD, POLLRDHUP } };
	while (!abandoned && poll(watched, 2, -1) >= 0 && next_signal() != SIGCONT)
		abandoned |= watched[1].revents != 0;
	tree_signal(getpid(), SIGCONT, NULL);
	paused_ns += clock_monotonic_ns() - began;
	footprint_has_grown();
}

static enum event read_signal(void)
{
	bool was_abandoned = abandoned;
	int number = next_signal();
	if (number == SIGTSTP)
		pause_tree();
	return abandoned && !was_abandoned ? EVENT_CANCEL : EVENT_CHILD;
}

static enum event await_event(int64_t deadline)
{
	struct pollfd watched[] = { { signal_fd, POLLIN },
				    { abandoned ? -1 : KEEPER_SOCKET_FD, POLLIN } };
	int64_t left = deadline - unpaused_ns();
	struct timespec timeout = clock_timespec(left > 0 ? left : 0);
	ppoll(watched, 2, deadline == NEVER ? NULL : &timeout, NULL);
	if (watched[1].revents) {
		struct keeper_request request;
		abandoned = !receive(&request, sizeof request);
		return !abandoned && request.order == KEEPER_STOP ? EVENT_STOP : EVENT_CANCEL;
	}
	enum event event = watched[0].revents ? read_signal() : EVENT_CHILD;
	return event == EVENT_CHILD && unpaused_ns() >= deadline ? EVENT_DEADLINE : event;
}

/* A process may fork while the tree is being read, so this goes on until no child is left. One
 * stuck in the kernel is given up on. */
static void kill_tree(struct keeper_reply *reply)
{
	int64_t give_up = unpaused_ns() + KILL_PATIENCE_NS;
	while (reap(reply) && unpaused_ns() < give_up) {
		tree_signal(getpid(), SIGKILL, NULL);
		await_event(unpaused_ns() + 10 * NS_PER_MS);
	}
}

/* False if something outlived the grace period. */
static bool end_tree(int signal_number, int64_t grace_ns, struct keeper_reply *reply)
{
	int64_t deadline = unpaused_ns() + grace_ns;
	tree_signal(getpid(), signal_number, NULL);
	tree_signal(getpid(), SIGCONT, NULL);
	enum event event = EVENT_CHILD;
	while ((event == EVENT_CHILD || event == EVENT_STOP) && reap(reply))
		event = await_event(deadline);
	reply->cancelled |= event == EVENT_CANCEL;
	bool first_ended = reply->wall_ns != 0;
	if (reply->stopped && first_ended && event == EVENT_DEADLINE)
		reply->left_behind = tree_signal(getpid(), 0, reply->left_behind_name);
	kill_tree(reply);
	return first_ended;
}

static void supervise(const struct keeper_request *request, struct keeper_reply *reply)
{
	bool stops = request->stop_after_ns &&
		     (!request->timeout_ns || request->stop_after_ns < request->timeout_ns);
	int64_t limit = stops ? request->stop_after_ns : request->timeout_ns;
	int64_t now = unpaused_ns();
	int64_t deadline = limit && limit < NEVER - now ? now + limit : NEVER;
	enum event event;
	bool children_left;
	do {
		event = await_event(deadline);
		children_left = reap(reply);
	} while (event == EVENT_CHILD && !reply->wall_ns);

	if (reply->wall_ns) {
		if (children_left && !request->keep_leftovers) {
			/* No TERM first: a tool inside a daemon would write over the real output.
			 */
			reply->left_behind =
				tree_signal(getpid(), SIGKILL, reply->left_behind_name);
			kill_tree(reply);
		}
	} else if (event == EVENT_STOP || (event == EVENT_DEADLINE && stops)) {
		reply->stopped = true;
		reply->timed_out = !end_tree(request->stop_signal, request->grace_ns, reply);
	} else {
		reply->cancelled = event == EVENT_CANCEL;
		reply->timed_out = event == EVENT_DEADLINE;
		reply->was_idle =
			reply->timed_out && request->diagnose_timeout && tree_is_idle(getpid());
		end_tree(SIGTERM, abandoned ? SWEEP_GRACE_NS : request->grace_ns, reply);
	}
}

static char *take_strings(char *next, char **strings, size_t count)
{
	for (size_t i = 0; i < count; i++, next += strlen(next) + 1)
		strings[i] = next;
	strings[count] = NULL;
	return next;
}

static int start_child(void *context)
{
	const struct command *command = context;
	report->failed_step = exec_command(command->request, command);
	report->error_number = errno;
	_exit(errno == ENOENT ? 127 : 126);
}

/* Sharing memory until exec is much cheaper than copying it, but the child then starts with our
 * peak RSS, and we stand still while it opens stdin, which for a FIFO may be for ever. */
static int clone_flags(const struct command *command)
{
	struct stat input;
	bool may_block = stat(command->stdin_path, &input) == 0 && S_ISFIFO(input.st_mode);
	return SIGCHLD | (footprint_is_small() && !may_block ? CLONE_VM | CLONE_VFORK : 0);
}

static void launch(struct command *command, struct keeper_reply *reply)
{
	/* Room for the copy of the arguments that exec makes for a script with no #! line. */
	static _Alignas(16) char child_stack[8 << 20];
	/* The pipes serve every command, and an earlier one may have made them non-blocking. */
	fcntl(KEEPER_STDOUT_FD, F_SETFL, 0);
	fcntl(KEEPER_STDERR_FD, F_SETFL, 0);
	report->started_ns = clock_monotonic_ns();
	report->failed_step = STEP_NONE;
	keeps_leftovers = command->request->keep_leftovers;
	was_paused = false;
	reply->pid =
		clone(start_child, child_stack + sizeof child_stack, clone_flags(command), command);
	if (reply->pid < 0) {
		report->failed_step = STEP_FORK;
		report->error_number = errno;
	} else {
		supervise(command->request, reply);
	}
	sigset_t unread;
	reply->paused = was_paused || (sigpending(&unread) == 0 && sigismember(&unread, SIGCONT));
	reply->failed_step = report->failed_step;
	reply->launch_errno = report->error_number;
	if (reply->left_behind || reply->timed_out || reply->stopped || reply->cancelled)
		footprint_has_grown();
}

static bool run(const struct keeper_request *request, struct keeper_reply *reply)
{
	size_t pointer_count = (size_t)request->argument_count + request->variable_count + 2;
	char **pointers = malloc(pointer_count * sizeof *pointers + request->strings_size);
	if (!pointers)
		return false;
	char *strings = (char *)(pointers + pointer_count), *paths[4];
	bool whole = receive(strings, request->strings_size);
	if (whole) {
		strings = take_strings(strings, paths, 3);
		struct command command = { request,  paths[0],
					   paths[1], paths[2],
					   pointers, pointers + request->argument_count + 1 };
		strings = take_strings(strings, command.argv, request->argument_count);
		take_strings(strings, command.envp, request->variable_count);
		launch(&command, reply);
	}
	free(pointers);
	return whole;
}

static void sweep(struct keeper_reply *reply)
{
	if (reap(reply)) {
		reply->left_behind = tree_signal(getpid(), 0, reply->left_behind_name);
		end_tree(SIGTERM, SWEEP_GRACE_NS, reply);
	}
}

static bool note_temporary(const struct keeper_request *request)
{
	char path[PATH_MAX];
	if (request->strings_size > sizeof path || !receive(path, request->strings_size))
		return false;
	temporaries_add(path);
	return true;
}

static bool await_request(struct keeper_request *request)
{
	while (!abandoned) {
		struct pollfd watched[] = { { signal_fd, POLLIN }, { KEEPER_SOCKET_FD, POLLIN } };
		poll(watched, 2, -1);
		if (!watched[0].revents && watched[1].revents)
			return receive(request, sizeof *request);
		read_signal();
		/* A hook may wait for its server to go. */
		reap(&(struct keeper_reply){ 0 });
	}
	return false;
}

static bool set_up(void)
{
	for (int fd = KEEPER_SOCKET_FD; fd <= KEEPER_STDERR_FD; fd++)
		if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0)
			return false;
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGTSTP);
	sigaddset(&signals, SIGCONT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	return signal_fd >= 0 && report != MAP_FAILED && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

int main(void)
{
	if (!set_up()) {
		perror("profrun-keeper is started by profrun alone");
		return 2;
	}
	for (struct keeper_request request; await_request(&request);) {
		struct keeper_reply reply = { 0 };
		if (request.order == KEEPER_TEMPORARY && !note_temporary(&request))
			break;
		if (request.order != KEEPER_RUN && request.order != KEEPER_SWEEP)
			continue;
		if (request.order == KEEPER_SWEEP)
			sweep(&reply);
		else if (!run(&request, &reply))
			break;
		send(KEEPER_SOCKET_FD, &reply, sizeof reply, MSG_NOSIGNAL);
	}
	abandoned = true;
	sweep(&(struct keeper_reply){ 0 });
	temporaries_remove();
	return 0;
}
