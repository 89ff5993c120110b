#include "core/process/spawner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "core/process/interrupt.h"
#include "core/record/layout.h"
#include "lib/base/file.h"

enum { TICK_MS = 200, SIGNAL_LAG_MS = 250, WATCH_LIMIT = 128, PIPE_SIZE = 1 << 20 };

/* A server that a hook started writes to its keeper's pipes at any time, so all are drained. */
static struct spawner *live_spawners;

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
	for (int i = 0; i < 3; i++) {
		cleanup_close(&copies[i]);
		close(ends[i]);
	}
	return cause;
}

static void release(struct spawner *spawner)
{
	for (struct spawner **link = &live_spawners; *link; link = &(*link)->next) {
		if (*link == spawner) {
			*link = spawner->next;
			break;
		}
	}
	close(spawner->socket);
	close(spawner->out);
	close(spawner->err);
	*spawner = (struct spawner){ 0 };
}

static bool start(struct spawner *spawner, struct error *error)
{
	int sockets[2], out[2], err[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0 ||
	    pipe2(out, O_CLOEXEC) != 0 || pipe2(err, O_CLOEXEC) != 0)
		return error_errno(error, "cannot make pipes for a workload");
	*spawner = (struct spawner){ 0, sockets[0], out[0], err[0], live_spawners };
	live_spawners = spawner;
	fcntl(out[0], F_SETFL, O_NONBLOCK);
	fcntl(err[0], F_SETFL, O_NONBLOCK);
	fcntl(out[0], F_SETPIPE_SZ, PIPE_SIZE); /* fewer waits for a workload that prints a lot */

	AUTO_FREE char *path = path_join(layout_libexec_directory(), "profrun-keeper");
	int cause = spawn_keeper(path, (int[]){ sockets[1], out[1], err[1] }, &spawner->pid);
	if (cause == 0)
		return true;
	release(spawner);
	return error_set(error, "cannot start %s: %s", path, strerror(cause));
}

static uint32_t add_strings(struct text *message, const char *const *strings)
{
	uint32_t count = 0;
	for (; strings[count]; count++)
		text_add_bytes(message, strings[count], strlen(strings[count]) + 1);
	return count;
}

static bool send_command(const struct spawner *spawner, const struct spawn_request *request)
{
	struct keeper_request header = request->limits;
	AUTO_TEXT struct text message = { 0 };
	text_add_bytes(&message, &header, sizeof header);
	add_strings(&message, (const char *[]){ request->program ? request->program : "",
						request->cwd, request->stdin_path, NULL });
	header.order = KEEPER_RUN;
	header.argument_count = add_strings(&message, request->argv);
	header.variable_count = add_strings(&message, request->envp);
	header.strings_size = (uint32_t)(message.length - sizeof header);
	memcpy(message.data, &header, sizeof header);
	return fd_write_all(spawner->socket, message.data, message.length);
}

static bool send_order(const struct spawner *spawner, enum keeper_order order)
{
	struct keeper_request header = { .order = order };
	return fd_write_all(spawner->socket, &header, sizeof header);
}

/* Takes one chunk. `output` may be NULL to drop it, and `echo` -1. */
static size_t drain(int fd, struct output *output, int echo)
{
	static char chunk[1 << 16];
	ssize_t got = read(fd, chunk, sizeof chunk);
	if (got <= 0)
		return 0;
	if (output)
		output_add(output, chunk, (size_t)got);
	if (echo >= 0)
		fd_write_all(echo, chunk, (size_t)got);
	return (size_t)got;
}

/* Adds the pipes of every spawner but this one to the first `count` items. */
static size_t watch_others(const struct spawner *spawner, struct pollfd *watched, size_t count)
{
	for (const struct spawner *other = live_spawners; other; other = other->next) {
		if (other != spawner && count + 2 <= WATCH_LIMIT) {
			watched[count++] = (struct pollfd){ other->out, POLLIN };
			watched[count++] = (struct pollfd){ other->err, POLLIN };
		}
	}
	return count;
}

static bool await_reply(const struct spawner *spawner, const struct spawn_request *request,
			struct execution *execution)
{
	struct pollfd watched[WATCH_LIMIT] = { { spawner->socket, POLLIN },
					       { spawner->out, POLLIN },
					       { spawner->err, POLLIN } };
	size_t count = watch_others(spawner, watched, 3);
	struct output *outputs[] = { NULL, &execution->out, &execution->err };
	int interrupts_seen = request->outlives_interrupt ? interrupt_count() : 0;
	while (!watched[0].revents) {
		for (; interrupts_seen < interrupt_count(); interrupts_seen++)
			send_order(spawner, KEEPER_CANCEL);
		if (poll(watched, count, TICK_MS) < 0 && errno != EINTR)
			return false;
		for (size_t i = 1; i < count; i++) {
			bool own = i <= STDERR_FILENO;
			if (watched[i].revents)
				drain(watched[i].fd, own ? outputs[i] : NULL,
				      own && request->show_output ? (int)i : -1);
		}
		if (request->tick)
			request->tick();
	}
	/* Bounded, because a hook's server may never stop writing. */
	for (int i = STDOUT_FILENO; i <= STDERR_FILENO; i++)
		for (size_t taken = 0, got = 1; got && taken <= PIPE_SIZE; taken += got)
			got = drain(watched[i].fd, outputs[i], request->show_output ? i : -1);
	return fd_read_all(spawner->socket, &execution->figures, sizeof execution->figures);
}

static char *explain_launch(const struct spawn_request *request, const struct keeper_reply *reply)
{
	const char *cause = strerror(reply->launch_errno);
	switch (reply->failed_step) {
	case STEP_NONE:
		return NULL;
	case STEP_FORK:
		return xasprintf("cannot fork: %s", cause);
	case STEP_CWD:
		return xasprintf("cannot enter the folder %s: %s", request->cwd, cause);
	case STEP_STDIN:
		return xasprintf("cannot read the stdin file %s: %s", request->stdin_path, cause);
	case STEP_PIN:
		return xasprintf("cannot pin it to `cpus`: %s; name CPUs that this host allows",
				 cause);
	case STEP_ASLR:
		return xasprintf("cannot turn address randomisation off: %s; remove `aslr: no`",
				 cause);
	default:
		return request->program ? xasprintf("cannot run %s: %s", request->program, cause)
					: xasprintf("%s was not found on PATH", request->argv[0]);
	}
}

/* A batch system or a shutdown signals every process, and may reach the workload before us. That
 * is an interrupt, to be resumed, and not a failure of the workload. */
static bool ended_by_our_interrupt(const struct execution *execution)
{
	int ended_by = execution->signal ? execution->signal : execution->exit_code - 128;
	if (execution->figures.timed_out || execution->figures.stopped ||
	    (ended_by != SIGTERM && ended_by != SIGINT && ended_by != SIGHUP &&
	     ended_by != SIGKILL))
		return false;
	if (!interrupt_pending())
		poll(NULL, 0, SIGNAL_LAG_MS);
	return interrupt_pending();
}

bool spawner_run(struct spawner *spawner, const struct spawn_request *request,
		 struct execution *execution, struct error *error)
{
	if (!spawner->pid && !start(spawner, error))
		return false;
	if (!send_command(spawner, request) || !await_reply(spawner, request, execution)) {
		spawner_close(spawner);
		return error_set(error, "profrun-keeper, which watches %s, was killed",
				 request->argv[0]);
	}
	int status = execution->figures.wait_status;
	execution->launch_error = explain_launch(request, &execution->figures);
	execution->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	execution->exit_code = execution->signal ? -1 : WEXITSTATUS(status);
	execution->figures.cancelled |= ended_by_our_interrupt(execution);
	return true;
}

struct keeper_reply spawner_close(struct spawner *spawner)
{
	struct keeper_reply reply = { 0 };
	int pid = spawner->pid;
	if (!pid)
		return reply;
	if (send_order(spawner, KEEPER_SWEEP))
		fd_read_all(spawner->socket, &reply, sizeof reply);
	release(spawner);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return reply;
}

void spawner_idle(int milliseconds)
{
	struct pollfd watched[WATCH_LIMIT];
	size_t count = watch_others(NULL, watched, 0);
	if (poll(watched, count, milliseconds) > 0)
		for (size_t i = 0; i < count; i++)
			drain(watched[i].fd, NULL, -1);
}

void spawner_forget_all(void)
{
	while (live_spawners)
		release(live_spawners);
}
