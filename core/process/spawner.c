#include "core/process/spawner.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "core/install/paths.h"
#include "core/process/interrupt.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

enum { TICK_MS = 200, SIGNAL_LAG_MS = 250 };
enum { SOCKET, OUT, ERR, ENDS }; /* the last two are also the streams' numbers */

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
	return fd_write_all(spawner->keeper.socket, message.data, message.length);
}

static bool send_order(const struct spawner *spawner, enum keeper_order order)
{
	struct keeper_request header = { .order = order };
	return fd_write_all(spawner->keeper.socket, &header, sizeof header);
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

/* A server that a hook started writes to its keeper's pipes at any time. That is dropped. */
static size_t drain_stream(const struct spawner *spawner, int stream)
{
	struct execution *execution = spawner->execution;
	int fd = stream == OUT ? spawner->keeper.out : spawner->keeper.err;
	if (!execution)
		return drain(fd, NULL, -1);
	return drain(fd, stream == OUT ? &execution->out : &execution->err,
		     spawner->request->show_output ? stream : -1);
}

/* Does what is due for a running command, and gives the milliseconds until more is. */
static int attend(struct spawner *spawner)
{
	const struct spawn_request *request = spawner->request;
	for (; spawner->interrupts_seen < interrupt_count(); spawner->interrupts_seen++)
		send_order(spawner, KEEPER_CANCEL);
	if (request->tick)
		request->tick();
	if (!request->survey)
		return TICK_MS;
	survey_look(request->survey, spawner->keeper.pid);
	int64_t ms = (request->survey->next_look_ns - clock_monotonic_ns()) / NS_PER_MS + 1;
	return ms < 0 ? 0 : ms < TICK_MS ? (int)ms : TICK_MS;
}

void spawner_wait(int milliseconds)
{
	size_t count = 0;
	for (const struct keeper *keeper = keepers_first(); keeper; keeper = keeper->next)
		count += ENDS;
	AUTO_FREE struct pollfd *watched = xcalloc(count, sizeof *watched);
	struct pollfd *ends = watched;
	for (struct keeper *keeper = keepers_first(); keeper; keeper = keeper->next, ends += ENDS) {
		struct spawner *spawner = (struct spawner *)keeper;
		bool running = spawner_is_running(spawner);
		int due = running ? attend(spawner) : milliseconds;
		milliseconds = due < milliseconds ? due : milliseconds;
		ends[SOCKET] = (struct pollfd){ running ? keeper->socket : -1, POLLIN };
		ends[OUT] = (struct pollfd){ spawner->hung_up ? -1 : keeper->out, POLLIN };
		ends[ERR] = (struct pollfd){ spawner->hung_up ? -1 : keeper->err, POLLIN };
	}
	if (poll(watched, count, milliseconds) <= 0)
		return;
	ends = watched;
	for (struct keeper *keeper = keepers_first(); keeper; keeper = keeper->next, ends += ENDS) {
		struct spawner *spawner = (struct spawner *)keeper;
		spawner->answered |= ends[SOCKET].revents != 0;
		spawner->hung_up |= ends[OUT].revents == POLLHUP;
		for (int stream = OUT; stream <= ERR; stream++)
			if (ends[stream].revents)
				drain_stream(spawner, stream);
	}
}

void spawner_wait_for(const struct spawner *spawner, int64_t ns)
{
	int64_t end = clock_monotonic_ns() + ns;
	for (; spawner_is_running(spawner) && ns > 0; ns = end - clock_monotonic_ns())
		spawner_wait(ns < TICK_MS * NS_PER_MS ? (int)(ns / NS_PER_MS) + 1 : TICK_MS);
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

static bool have_keeper(struct spawner *spawner, struct error *error)
{
	if (spawner->keeper.pid)
		return true;
	AUTO_FREE char *path = path_join(install_libexec_directory(), "profrun-keeper");
	int cause = keeper_start(&spawner->keeper, path);
	return !cause || error_set(error, "cannot start %s: %s", path, strerror(cause));
}

bool spawner_add_temporary(struct spawner *spawner, const char *path, struct error *error)
{
	if (!have_keeper(spawner, error))
		return false;
	struct keeper_request header = { KEEPER_TEMPORARY, (uint32_t)strlen(path) + 1 };
	/* If the keeper has died, the next command reports it. */
	if (fd_write_all(spawner->keeper.socket, &header, sizeof header))
		fd_write_all(spawner->keeper.socket, path, header.strings_size);
	return true;
}

bool spawner_start(struct spawner *spawner, const struct spawn_request *request,
		   struct execution *execution, struct error *error)
{
	if (!have_keeper(spawner, error))
		return false;
	spawner->request = request;
	spawner->execution = execution;
	spawner->interrupts_seen = request->outlives_interrupt ? interrupt_count() : 0;
	spawner->pauses_seen = keepers_pause_count();
	spawner->answered = !send_command(spawner, request);
	return true;
}

bool spawner_is_running(const struct spawner *spawner)
{
	return spawner->execution && !spawner->answered;
}

void spawner_stop(const struct spawner *spawner)
{
	send_order(spawner, KEEPER_STOP);
}

void spawner_cancel(const struct spawner *spawner)
{
	send_order(spawner, KEEPER_CANCEL);
}

bool spawner_finish(struct spawner *spawner, struct error *error)
{
	while (spawner_is_running(spawner))
		spawner_wait(TICK_MS);
	/* Bounded, because a hook's server may never stop writing. */
	for (int stream = OUT; stream <= ERR; stream++)
		for (size_t taken = 0, got = 1; got && taken <= KEEPER_PIPE_SIZE; taken += got)
			got = drain_stream(spawner, stream);
	const struct spawn_request *request = STEAL(spawner->request);
	struct execution *execution = STEAL(spawner->execution);
	if (!fd_read_all(spawner->keeper.socket, &execution->figures, sizeof execution->figures)) {
		spawner_close(spawner);
		return error_set(error, "profrun-keeper, which watches %s, was killed",
				 request->argv[0]);
	}
	int status = execution->figures.wait_status;
	execution->launch_error = explain_launch(request, &execution->figures);
	execution->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	execution->exit_code = execution->signal ? -1 : WEXITSTATUS(status);
	execution->figures.cancelled |= ended_by_our_interrupt(execution);
	execution->figures.paused |= keepers_pause_count() != spawner->pauses_seen;
	return true;
}

bool spawner_run(struct spawner *spawner, const struct spawn_request *request,
		 struct execution *execution, struct error *error)
{
	return spawner_start(spawner, request, execution, error) && spawner_finish(spawner, error);
}

struct keeper_reply spawner_close(struct spawner *spawner)
{
	struct keeper_reply reply = { 0 };
	if (spawner->keeper.pid)
		keeper_end(&spawner->keeper,
			   send_order(spawner, KEEPER_SWEEP) &&
				   fd_read_all(spawner->keeper.socket, &reply, sizeof reply));
	*spawner = (struct spawner){ 0 };
	return reply;
}

void spawner_forget_all(void)
{
	while (keepers_first())
		keeper_release(keepers_first());
}
