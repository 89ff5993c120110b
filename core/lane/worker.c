#include "core/lane/worker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/base/units.h"

enum {
	MAILBOX_BYTES = 8 << 20,
	LOG_KEPT_BYTES = 128 << 10, /* of its start, and again of its end */
	LOG_FLOOD_BYTES = 64 << 20,
	CANCEL_POLL_MS = 100,
};

/* Each message is an envelope, then its name and its value, each ending in a NUL. */
struct envelope {
	int64_t tag, number;
};

struct mailbox {
	uint32_t answered, end;
	char what[2048];
	size_t length;
	char bytes[MAILBOX_BYTES];
};

struct log_reader {
	int fd;
	uint64_t total;
	struct text head, tail;
};

/* Set only in a worker. */
static struct mailbox *own_mailbox;
static pid_t own_pid;

static _Noreturn void answer(enum worker_end end, const char *what)
{
	/* A process that the lane forked may return through here as well. */
	if (getpid() == own_pid) {
		fflush(NULL);
		snprintf(own_mailbox->what, sizeof own_mailbox->what, "%s", what);
		own_mailbox->end = end;
		own_mailbox->answered = true;
	}
	_exit(0);
}

void worker_quit(enum worker_end end, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *what = xvasprintf(format, args);
	va_end(args);
	answer(end, what);
}

static void post(const void *bytes, size_t length)
{
	if (length > MAILBOX_BYTES - own_mailbox->length)
		worker_quit(WORKER_FLOODED, "gave more than %d MiB of arguments, names and caveats",
			    MAILBOX_BYTES >> 20);
	memcpy(own_mailbox->bytes + own_mailbox->length, bytes, length);
	own_mailbox->length += length;
}

void worker_send(const struct worker_message *message)
{
	if (getpid() != own_pid)
		return;
	const char *name = message->name ? message->name : "";
	const char *value = message->value ? message->value : "";
	post(&(struct envelope){ message->tag, message->number }, sizeof(struct envelope));
	post(name, strlen(name) + 1);
	post(value, strlen(value) + 1);
}

static void close_inherited_descriptors(void)
{
#ifdef SYS_close_range
	if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) == 0)
		return;
#endif
	DIR *open_files = opendir("/proc/self/fd");
	if (!open_files)
		return;
	for (struct dirent *entry; (entry = readdir(open_files));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		if (fd > STDERR_FILENO && fd != dirfd(open_files))
			close(fd);
	}
	closedir(open_files);
}

static void kill_own_group(int signal_number)
{
	kill(0, SIGKILL);
}

/* SIGKILL as the death signal would spare what the lane has started. */
static void end_with_parent(pid_t parent)
{
	int unused_signal = SIGRTMAX - 1; /* an emulator may keep the last for itself */
	sigaction(unused_signal, &(struct sigaction){ .sa_handler = kill_own_group }, NULL);
	prctl(PR_SET_PDEATHSIG, unused_signal);
	if (getppid() != parent)
		_exit(1);
}

static _Noreturn void become_worker(const struct worker_task *task, struct mailbox *mailbox,
				    int log_fd, pid_t parent)
{
	own_mailbox = mailbox;
	own_pid = getpid();
	if (setpgid(0, 0) != 0)
		_exit(1);
	sigset_t none;
	sigemptyset(&none);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigprocmask(SIG_SETMASK, &none, NULL);
	end_with_parent(parent);

	dup2(log_fd, STDOUT_FILENO);
	dup2(log_fd, STDERR_FILENO);
	int nothing = open("/dev/null", O_RDONLY);
	if (nothing >= 0)
		dup2(nothing, STDIN_FILENO);
	close_inherited_descriptors();
	/* What a lane printed just before a crash is what its author needs most. */
	static char line_buffer[BUFSIZ];
	setvbuf(stdout, line_buffer, _IOLBF, sizeof line_buffer);

	task->run(task->context);
	answer(WORKER_RETURNED, "");
}

/* False when there is nothing to read just now. */
static bool log_read(struct log_reader *log)
{
	char chunk[16384];
	ssize_t got = log->fd < 0 ? -1 : read(log->fd, chunk, sizeof chunk);
	if (got == 0) {
		close(log->fd);
		log->fd = -1;
	}
	if (got <= 0)
		return false;
	log->total += (uint64_t)got;
	struct text *part = log->head.length < LOG_KEPT_BYTES ? &log->head : &log->tail;
	text_add_bytes(part, chunk, (size_t)got);
	if (log->tail.length > 2 * (size_t)LOG_KEPT_BYTES) {
		memmove(part->data, part->data + part->length - LOG_KEPT_BYTES, LOG_KEPT_BYTES);
		text_truncate(part, LOG_KEPT_BYTES);
	}
	return true;
}

static void log_finish(struct log_reader *log, struct text *kept)
{
	while (log->total <= LOG_FLOOD_BYTES && log_read(log))
		continue;
	uint64_t dropped = log->total - log->head.length - log->tail.length;
	if (kept && log->total) {
		text_add_bytes(kept, log->head.data, log->head.length);
		if (dropped)
			text_addf(kept, "\n[profrun left out %s here]\n",
				  units_format((double)dropped, "bytes").text);
		text_add_bytes(kept, text_string(&log->tail), log->tail.length);
	}
	text_free(&log->head);
	text_free(&log->tail);
	cleanup_close(&log->fd);
}

static int open_pidfd(pid_t pid)
{
#ifdef SYS_pidfd_open
	return (int)syscall(SYS_pidfd_open, pid, 0);
#else
	return -1;
#endif
}

/* Leaves the worker unreaped, so that its group's id cannot be reused before the group is killed.
 */
static bool has_ended(pid_t pid)
{
	siginfo_t info = { 0 };
	return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

static enum worker_end watch(const struct worker_task *task, pid_t pid, struct log_reader *log)
{
	AUTO_CLOSE int pidfd = open_pidfd(pid);
	int64_t started = clock_monotonic_ns();
	while (!has_ended(pid)) {
		int64_t left_ns = task->timeout_ns - (clock_monotonic_ns() - started);
		if (left_ns <= 0)
			return WORKER_TIMED_OUT;
		if (task->cancelled && task->cancelled())
			return WORKER_CANCELLED;
		if (log->total > LOG_FLOOD_BYTES)
			return WORKER_FLOODED;
		/* Without a pidfd, the log's end is the only hint that the worker is ending. */
		int64_t wait_ms = pidfd < 0 && log->fd < 0 ? 1 : CANCEL_POLL_MS;
		if (left_ns / NS_PER_MS < wait_ms)
			wait_ms = left_ns / NS_PER_MS + 1;
		struct pollfd events[] = { { log->fd, POLLIN, 0 }, { pidfd, POLLIN, 0 } };
		if (poll(events, COUNT_OF(events), (int)wait_ms) > 0 && events[0].revents)
			log_read(log);
	}
	return WORKER_RETURNED;
}

/* Ends the worker and all that it started, and gives its wait status. */
static int reap(pid_t pid)
{
	int status = 0;
	kill(-pid, SIGKILL);
	kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	/* A caller that is a subreaper inherits the rest of the group. */
	while (TEMP_FAILURE_RETRY(waitpid(-pid, NULL, 0)) > 0)
		continue;
	return status;
}

static const char *take_string(const char **at, const char *end)
{
	const char *string = *at, *nul = memchr(string, 0, (size_t)(end - string));
	*at = nul ? nul + 1 : end;
	return nul ? string : "";
}

/* A lane's stray write may have reached the mailbox, so nothing in it is trusted. */
static void deliver(const struct worker_task *task, const struct mailbox *mailbox)
{
	size_t length = mailbox->length;
	const char *at = mailbox->bytes, *end = at + (length <= MAILBOX_BYTES ? length : 0);
	while ((size_t)(end - at) > sizeof(struct envelope)) {
		struct envelope envelope;
		memcpy(&envelope, at, sizeof envelope);
		at += sizeof envelope;
		struct worker_message message = { (int)envelope.tag, .number = envelope.number };
		message.name = take_string(&at, end);
		message.value = take_string(&at, end);
		task->receive(task->context, &message);
	}
}

static enum worker_end read_answer(const struct worker_task *task, const struct mailbox *mailbox,
				   int status, char **what)
{
	if (WIFSIGNALED(status)) {
		*what = xasprintf("was killed by signal %d (%s)", WTERMSIG(status),
				  strsignal(WTERMSIG(status)));
		return WORKER_CRASHED;
	}
	if (!mailbox->answered || mailbox->end > WORKER_FLOODED) {
		*what = xasprintf("exited with status %d", WEXITSTATUS(status));
		return WORKER_CRASHED;
	}
	if (mailbox->end == WORKER_RETURNED)
		deliver(task, mailbox);
	else
		*what = xstrndup(mailbox->what, sizeof mailbox->what);
	return mailbox->end;
}

static enum worker_end not_started(char **what)
{
	*what = xasprintf("could not be started (%s)", strerror(errno));
	return WORKER_NOT_STARTED;
}

static enum worker_end run_with_mailbox(const struct worker_task *task, struct mailbox *mailbox,
					char **what)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return not_started(what);
	fflush(NULL); /* or the worker would write the caller's buffers again */
	pid_t parent = getpid(), pid = fork();
	if (pid == 0)
		become_worker(task, mailbox, ends[1], parent);
	if (pid < 0) {
		not_started(what);
		close(ends[0]);
		close(ends[1]);
		return WORKER_NOT_STARTED;
	}
	setpgid(pid, pid);
	close(ends[1]);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);

	struct log_reader log = { .fd = ends[0] };
	enum worker_end end = watch(task, pid, &log);
	int status = reap(pid);
	log_finish(&log, task->log);
	if (end == WORKER_RETURNED)
		return read_answer(task, mailbox, status, what);
	if (end == WORKER_TIMED_OUT)
		*what = xasprintf("did not finish within %s",
				  units_format((double)task->timeout_ns, "ns").text);
	else if (end == WORKER_FLOODED)
		*what = xasprintf("printed more than %d MiB", LOG_FLOOD_BYTES >> 20);
	else
		*what = xstrdup("was interrupted");
	return end;
}

enum worker_end worker_run(const struct worker_task *task, char **what)
{
	*what = NULL;
	struct mailbox *mailbox = mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (mailbox == MAP_FAILED)
		return not_started(what);
	enum worker_end end = run_with_mailbox(task, mailbox, what);
	munmap(mailbox, sizeof *mailbox);
	return end;
}
