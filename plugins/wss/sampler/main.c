/* wss-sampler: runs a command, and samples the pages that it touches from their accessed bits.
 *
 *     wss-sampler FILE WINDOW_NS BUDGET trace|watch small|huge LOAD_WINDOW COMMAND [ARG...]
 *     wss-sampler FILE WINDOW_NS BUDGET attach small|huge "" PID
 *
 * LOAD_WINDOW is empty, or the file in which the core writes when a server's load began and ended.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/supervise/load_window.h"
#include "lib/supervise/supervise.h"
#include "plugins/wss/marks/protocol.h"
#include "plugins/wss/sampler/schedule.h"
#include "plugins/wss/sampler/tracer.h"

enum { FIRST_COMMAND_WORD = 7, CONNECTION_LIMIT = 64, EXIT_SAMPLER_FAILED = 125 };

enum { CHILDREN, LISTENER, LOAD_CHANGES, FIRST_CONNECTION };

/* Upper estimates: a page walk that sets the accessed bit, and a write-protection fault. */
static const double accessed_bit_ns = 500, write_fault_ns = 1500;

/* In memory that the child shares until its exec. */
struct launch {
	bool keeps_huge_pages, is_traced, is_filtered;
	struct rusage usage;
};

struct sampler {
	struct supervised child;
	struct launch *launch;
	struct schedule schedule;
	int64_t stops;
	struct load_window load;
	struct pollfd watched[FIRST_CONNECTION + CONNECTION_LIMIT];
	int peers[FIRST_CONNECTION + CONNECTION_LIMIT]; /* the process at each connection */
	size_t watched_count;
};

static _Noreturn void fail(const char *what)
{
	fprintf(stderr, "wss-sampler: %s: %m\n", what);
	exit(EXIT_SAMPLER_FAILED);
}

/* Binding to no name makes the kernel choose an abstract one, of five hex digits. */
static int listen_for_marks(void)
{
	struct sockaddr_un address = { AF_UNIX };
	socklen_t length = sizeof address;
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &length) != 0 ||
	    listen(fd, SOMAXCONN) != 0)
		fail("cannot listen for marks");
	setenv(WSS_SOCKET_VARIABLE, address.sun_path + 1, 1);
	return fd;
}

static void prepare_child(void *context)
{
	struct launch *launch = context;
	/* One accessed bit would stand for a whole huge page. */
	if (!launch->keeps_huge_pages)
		launch->keeps_huge_pages = prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) != 0;
	launch->is_filtered = launch->is_traced && tracer_install_filter();
	getrusage(RUSAGE_SELF, &launch->usage);
}

static void note_exec(struct sampler *sampler)
{
	sampler->schedule.meter.is_traced = sampler->launch->is_filtered;
	sampler->schedule.meter.launch_faults = sampler->launch->usage.ru_minflt;
	if (!sampler->load.times && !sampler->schedule.has_started)
		schedule_start(&sampler->schedule, false);
}

static void follow_load(struct sampler *sampler)
{
	struct inotify_event change;
	while (sampler->watched[LOAD_CHANGES].revents &&
	       read(sampler->load.change_fd, &change, sizeof change) > 0)
		continue;
	enum load_phase phase = load_window_phase(&sampler->load, clock_monotonic_ns());
	if (phase == LOAD_OVER)
		schedule_finish(&sampler->schedule);
	else if (phase == LOAD_RUNNING && !sampler->schedule.has_started)
		schedule_start(&sampler->schedule, true);
	load_window_acknowledge(&sampler->load, phase);
}

static void start_workload(struct sampler *sampler, char *const *argv, bool wants_trace)
{
	int until_exec[2];
	struct error error = { 0 };
	if (pipe2(until_exec, O_CLOEXEC) != 0 ||
	    !supervise_start(&sampler->child, argv, prepare_child, sampler->launch, &error))
		fail(argv[0]);
	close(until_exec[1]);
	sampler->schedule.meter.root = sampler->child.pid;
	sampler->launch->is_traced = wants_trace && tracer_attach(sampler->child.pid);
	supervise_release(&sampler->child);
	if (!sampler->launch->is_traced && read(until_exec[0], &(char){ 0 }, 1) == 0)
		note_exec(sampler);
	close(until_exec[0]);
}

static void attach(struct sampler *sampler, const char *pid)
{
	if (!supervise_attach(&sampler->child, strtol(pid, NULL, 10), NULL))
		fail(pid);
	sampler->launch->keeps_huge_pages = true;
	sampler->schedule.meter.root = sampler->child.pid;
	sampler->schedule.meter.is_attached = true;
	schedule_start(&sampler->schedule, true);
}

/* Keeps time between events too, because a busy workload may never run out of them. */
static void handle_children(struct sampler *sampler)
{
	struct schedule *schedule = &sampler->schedule;
	struct signalfd_siginfo pending;
	if (read(sampler->child.event_fd, &pending, sizeof pending) < 0)
		return;
	for (int task, status; (task = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
		if (WIFSTOPPED(status)) {
			if (tracer_stop_is_exec(status))
				note_exec(sampler);
			sampler->stops++;
			tracer_handle_stop(&schedule->meter, task, status);
		} else {
			supervise_note_end(&sampler->child, task, status);
		}
		if (supervise_has_ended(&sampler->child))
			return;
		schedule_advance(schedule);
	}
}

/* Anyone can reach an abstract socket, and only the workload's messages count. */
static bool is_from_workload(int connection, int *pid)
{
	struct ucred peer;
	socklen_t length = sizeof peer;
	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0)
		return false;
	*pid = peer.pid;
	struct process_status process = { .parent = peer.pid };
	while (process.parent != getpid())
		if (!process_find(process.parent, &process))
			return false;
	return true;
}

static void accept_connection(struct sampler *sampler)
{
	int connection = accept4(sampler->watched[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);
	if (connection >= 0 &&
	    is_from_workload(connection, &sampler->peers[sampler->watched_count]))
		sampler->watched[sampler->watched_count++] = (struct pollfd){ connection, POLLIN };
	else
		cleanup_close(&connection);
}

static void handle_message(struct sampler *sampler, size_t index)
{
	struct schedule *schedule = &sampler->schedule;
	AUTO_CLOSE int connection = sampler->watched[index].fd;
	int pid = sampler->peers[index];
	sampler->watched[index] = sampler->watched[--sampler->watched_count];
	sampler->peers[index] = sampler->peers[sampler->watched_count];
	char message;
	if (read(connection, &message, 1) != 1)
		return;
	sampler->stops++;
	struct wss_reply reply = { 0 };
	if (message == WSS_MARK_BEGIN)
		schedule_begin_region(schedule);
	else if (message == WSS_MARK_END)
		schedule_end_region(schedule);
	else if (message == WSS_BEFORE_RELEASE)
		reply = schedule_before_release(schedule, pid);
	else if (message == WSS_BEFORE_FORK)
		meter_before_fork(&schedule->meter, pid);
	else if (message == WSS_BEFORE_EXEC)
		meter_before_exec(&schedule->meter, pid);
	else if (message == WSS_BEFORE_EXIT)
		meter_before_exit(&schedule->meter, pid, true);
	send(connection, &reply, sizeof reply, MSG_NOSIGNAL);
}

static void wait_and_act(struct sampler *sampler)
{
	int64_t deadline = schedule_deadline(&sampler->schedule), now = clock_monotonic_ns();
	if (sampler->child.ends_by_ns && sampler->child.ends_by_ns < deadline)
		deadline = sampler->child.ends_by_ns;
	if (sampler->load.times && sampler->load.change_fd < 0 && now + NS_PER_MS < deadline)
		deadline = now + NS_PER_MS;
	struct timespec timeout = clock_timespec(deadline > now ? deadline - now : 0);
	sampler->watched[LISTENER].events =
		sampler->watched_count < COUNT_OF(sampler->watched) ? POLLIN : 0;
	if (ppoll(sampler->watched, sampler->watched_count,
		  deadline == SCHEDULE_NEVER ? NULL : &timeout, NULL) > 0) {
		for (size_t i = sampler->watched_count; i-- > FIRST_CONNECTION;)
			if (sampler->watched[i].revents)
				handle_message(sampler, i);
		if (sampler->watched[LISTENER].revents)
			accept_connection(sampler);
		if (sampler->watched[CHILDREN].revents && !sampler->child.is_attached)
			handle_children(sampler);
	}
	if (sampler->load.times)
		follow_load(sampler);
	if (!supervise_has_ended(&sampler->child))
		schedule_advance(&sampler->schedule);
}

static const char *json_truth(bool value)
{
	return value ? "true" : "false";
}

static void write_totals(const struct sampler *sampler)
{
	const struct schedule *schedule = &sampler->schedule;
	const struct launch *launch = sampler->launch;
	fprintf(schedule->output,
		"{\"passes\":%" PRId64 ",\"open_marks\":%" PRId64 ",\"stray_ends\":%" PRId64
		",\"region_ns\":%" PRId64 ",\"stops\":%" PRId64
		",\"traced\":%s,\"thp_disabled\":%s,\"refused\":%s}\n",
		schedule->passes, schedule->open_marks, schedule->stray_ends, schedule->region_ns,
		sampler->stops, json_truth(launch->is_filtered),
		json_truth(!launch->keeps_huge_pages), json_truth(schedule->meter.was_refused));
}

static struct schedule new_schedule(const char *path, int64_t window_ns, double budget)
{
	bool write_protects = process_flush_write_protects();
	struct schedule schedule = {
		.output = fopen(path, "we"),
		.window_ns = window_ns,
		.budget = budget,
		.ns_per_page = accessed_bit_ns + write_protects * write_fault_ns,
		/* A footprint's execution is not timed, so it can look more often. */
		.meter = { .clearing_causes_faults = write_protects,
			   .reread_growth = window_ns ? 0.05 : 0.01,
			   .reread_pause = window_ns ? 40 : 4 },
	};
	if (!schedule.output)
		fail(path);
	return schedule;
}

int main(int argc, char **argv)
{
	if (argc <= FIRST_COMMAND_WORD) {
		fputs("wss-sampler is run by profrun's wss lane, not by hand\n", stderr);
		return 2;
	}
	struct sampler sampler = {
		.schedule =
			new_schedule(argv[1], strtoll(argv[2], NULL, 10), strtod(argv[3], NULL)),
		.launch = mmap(NULL, sizeof(struct launch), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0),
		.watched = { [LISTENER] = { listen_for_marks() } },
		.watched_count = FIRST_CONNECTION,
	};
	if (sampler.launch == MAP_FAILED)
		fail("cannot map memory");
	if (argv[6][0] && !load_window_open(&sampler.load, argv[6], NULL))
		fail(argv[6]);
	load_window_hold(&sampler.load);
	sampler.watched[LOAD_CHANGES] =
		(struct pollfd){ sampler.load.times ? sampler.load.change_fd : -1, POLLIN };
	sampler.launch->keeps_huge_pages = str_equal(argv[5], "huge");
	if (str_equal(argv[4], "attach"))
		attach(&sampler, argv[FIRST_COMMAND_WORD]);
	else
		start_workload(&sampler, argv + FIRST_COMMAND_WORD, str_equal(argv[4], "trace"));
	sampler.watched[CHILDREN] = (struct pollfd){ sampler.child.event_fd, POLLIN };
	while (!sampler.child.ended)
		wait_and_act(&sampler);
	schedule_finish(&sampler.schedule);
	write_totals(&sampler);
	supervise_exit(&sampler.child);
}
