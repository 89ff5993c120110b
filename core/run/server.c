#include "core/run/server.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/units.h"
#include "lib/proc/tree.h"
#include "lib/supervise/load_window.h"

#define DEFAULT_READY_NS (30 * NS_PER_S)
#define FIRST_RETRY_NS (5 * NS_PER_MS)
#define LONGEST_RETRY_NS (250 * NS_PER_MS)
#define FIRST_PROBE_NS NS_PER_S
#define BIND_PATIENCE_NS (3 * NS_PER_S) /* nginx tries to bind for 2.5 s */
#define DEATH_LAG_NS (200 * NS_PER_MS) /* a client sees its server go before we do */
#define SUPERVISOR_LAG_NS \
	(20 * NS_PER_MS) /* for a lane to see the load's end, as lane.h promises */
enum { LANE_READY_FACTOR = 20, FEWEST_TICKS_TO_SPLIT = 5, NOT_FOUND_STATUS = 127 };

struct serving {
	struct trial *trial;
	struct attempt *attempt;
	struct spawner *server, *client;
	bool interrupted;
	bool answered_early; /* before this server was started */
	struct execution probe; /* the latest `ready` */
	int window; /* the file, or -1 */
	struct tree_cpu cpu; /* during the load */
};

char *server_window_path(const char *trial_directory)
{
	return path_join(trial_directory, "load-window");
}

static bool goes_on(const struct serving *serving)
{
	return !serving->interrupted && !session_is_ending(serving->trial->session) &&
	       spawner_is_running(serving->server);
}

/* It is cut short if a server that was running ends. */
static void run_client(struct serving *serving, const char *script, int64_t timeout_ns,
		       struct execution *execution)
{
	struct trial *trial = serving->trial;
	struct spawn_request request = {
		.program = "/bin/sh",
		.argv = (const char *[]){ "/bin/sh", "-c", script, NULL },
		.envp = strlist_words(&trial->environment),
		.stdin_path = "/dev/null",
		.limits = { .timeout_ns = timeout_ns, .grace_ns = GRACE_NS },
	};
	execution_free(execution);
	serving->interrupted |= !trial_start(trial, serving->client, &request, execution);
	if (serving->interrupted)
		return;
	while (spawner_is_running(serving->client) && spawner_is_running(serving->server))
		spawner_wait(1000);
	if (spawner_is_running(serving->client) && serving->server->execution &&
	    !session_is_ending(trial->session)) {
		spawner_cancel(serving->client);
		serving->interrupted |= !spawner_finish(serving->client, &trial->session->error);
	} else {
		serving->interrupted |= !trial_finish(trial, serving->client);
	}
}

static bool is_ready(struct serving *serving, int64_t timeout_ns)
{
	const struct launch *launch = &serving->trial->launch;
	const struct execution *probe = &serving->probe;
	if (!launch->ready)
		return !launch->port || port_accepts(launch->port);
	run_client(serving, launch->ready, timeout_ns, &serving->probe);
	return !serving->interrupted && probe->exit_code == 0 && !probe->launch_error &&
	       !probe->figures.timed_out && !probe->figures.cancelled;
}

static int64_t ready_limit_ns(const struct serving *serving)
{
	const struct workload_spec *spec = serving->trial->workload->spec;
	int64_t limit = spec->timeout_ns && spec->timeout_ns < DEFAULT_READY_NS ? spec->timeout_ns
										: DEFAULT_READY_NS;
	if (spec->ready_timeout_ns)
		limit = spec->ready_timeout_ns;
	return serving->attempt->wrapped && limit < INT64_MAX / LANE_READY_FACTOR
		       ? limit * LANE_READY_FACTOR
		       : limit;
}

PRINTF_LIKE(3) static void fail(struct serving *serving, const char *step, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	free(serving->attempt->failure);
	serving->attempt->failure = xvasprintf(format, args);
	va_end(args);
	serving->attempt->failed_step = step;
}

static void note_timeout(struct serving *serving)
{
	serving->attempt->timed_out = true;
	serving->attempt->was_idle =
		serving->attempt->wrapped && tree_is_idle(serving->server->keeper.pid);
}

static void fail_unready(struct serving *serving, int64_t limit_ns)
{
	const struct launch *launch = &serving->trial->launch;
	AUTO_FREE char *ending = execution_describe(&serving->probe);
	AUTO_FREE char *sign = launch->ready ? xasprintf("`ready` last %s", ending)
					     : xasprintf("nothing accepted a TCP connection on "
							 "127.0.0.1:%d, and there is no `ready`",
							 launch->port);
	note_timeout(serving);
	fail(serving, "ready", "the server did not become ready in %s: %s%s",
	     units_format((double)limit_ns, "ns").text, sign,
	     serving->attempt->was_idle ? "" : "; if it needs longer, raise `ready_timeout`");
}

static bool await_ready(struct serving *serving)
{
	/* A server whose port is taken needs a moment to find that out. Until then the load would
	 * go to someone else's. */
	if (serving->answered_early)
		spawner_wait_for(serving->server, BIND_PATIENCE_NS);
	int64_t limit = ready_limit_ns(serving), began = clock_monotonic_ns(),
		pause = FIRST_RETRY_NS;
	for (int64_t left = limit; goes_on(serving);
	     left = limit - (clock_monotonic_ns() - began)) {
		if (left <= 0) {
			fail_unready(serving, limit);
			return false;
		}
		if (is_ready(serving, left > FIRST_PROBE_NS ? left : FIRST_PROBE_NS))
			return goes_on(serving);
		if (serving->probe.exit_code == NOT_FOUND_STATUS) {
			fail(serving, "ready",
			     "`ready` exited with status 127: a command was not found");
			return false;
		}
		spawner_wait_for(serving->server, pause);
		pause = pause < LONGEST_RETRY_NS ? pause + pause / 2 : pause;
	}
	return false;
}

static void write_window(struct serving *serving)
{
	int64_t window[] = { serving->attempt->load_begin_ns, serving->attempt->load_end_ns };
	if (serving->attempt->wrapped &&
	    pwrite(serving->window, window, sizeof window, 0) != sizeof window)
		error_format_errno(&serving->trial->session->error, "cannot write in %s",
				   serving->trial->directory);
}

static void run_load(struct serving *serving)
{
	struct attempt *attempt = serving->attempt;
	const struct execution *load = &attempt->load;
	int root = serving->server->keeper.pid,
	    expected = serving->trial->workload->spec->expect_exit;
	struct tree_cpu before = survey_cpu(root, true);
	attempt->load_begin_ns = clock_monotonic_ns();
	write_window(serving);
	load_window_await_acknowledgement(serving->window, LOAD_RUNNING);
	run_client(serving, serving->trial->launch.load, attempt->timeout_ns, &attempt->load);
	attempt->load_end_ns = clock_monotonic_ns();
	write_window(serving);
	struct tree_cpu after = survey_cpu(root, true);
	load_window_await_acknowledgement(serving->window, LOAD_OVER);
	serving->cpu = (struct tree_cpu){ after.total_ns - before.total_ns,
					  after.user_ticks - before.user_ticks,
					  after.system_ticks - before.system_ticks };
	if (!attempt->wrapped && !serving->trial->plain_count)
		serving->trial->server_has_seccomp = survey_finds_seccomp(root);
	if (load->exit_code == expected && !load->launch_error && !load->figures.timed_out) {
		spawner_wait_for(serving->server, attempt->wrapped ? SUPERVISOR_LAG_NS : 0);
		return;
	}
	AUTO_FREE char *ending = execution_describe(load);
	fail(serving, "load", "the load %s", ending);
	if (load->figures.timed_out)
		note_timeout(serving);
	spawner_wait_for(serving->server, DEATH_LAG_NS);
}

/* The total is exact, but the kernel splits it only in ticks. With too few of those, the split is
 * that of the server's whole life. */
static void split_cpu(struct serving *serving)
{
	struct attempt *attempt = serving->attempt;
	const struct keeper_reply *life = &attempt->execution.figures;
	double user = fmax((double)serving->cpu.user_ticks, 0),
	       system = fmax((double)serving->cpu.system_ticks, 0);
	if (user + system < FEWEST_TICKS_TO_SPLIT) {
		user = (double)life->user_ns;
		system = (double)life->system_ns;
	}
	int64_t total = serving->cpu.total_ns > 0 ? serving->cpu.total_ns : 0;
	attempt->load_system_ns = llround((double)total * system / fmax(user + system, 1));
	attempt->load_user_ns = total - attempt->load_system_ns;
}

/* Some programs, such as Redis, log to stdout. */
static void add_last_words(struct text *text, const char *who, const struct execution *execution)
{
	const struct output *output = execution->err.size ? &execution->err : &execution->out;
	AUTO_FREE char *lines = output_last_lines(output);
	if (*lines)
		text_addf(text, "%s[%s's %s]\n%s", text->length ? "\n" : "", who,
			  output == &execution->err ? "stderr" : "stdout", lines);
}

static const char *explain_death(const struct serving *serving)
{
	const struct execution *server = &serving->attempt->execution;
	AUTO_TEXT struct text words = { 0 };
	add_last_words(&words, "", server);
	if (serving->answered_early && !serving->attempt->load_begin_ns)
		return ": its port is probably taken, since `ready` succeeded before it started; "
		       "stop the other server, or use {port}";
	if (strcasestr(text_string(&words), "address already in use") ||
	    strcasestr(text_string(&words), "address in use"))
		return ": its port is taken; stop what holds it, or use {port}";
	if (server->exit_code == 0 && server->figures.left_behind)
		return ", and left processes running: it must stay in the foreground, and not "
		       "become a daemon";
	return "";
}

/* What went wrong with the server goes before what that did to its clients. */
static void judge_server(struct serving *serving)
{
	struct attempt *attempt = serving->attempt;
	const struct execution *server = &attempt->execution;
	AUTO_FREE char *ending = execution_describe(server);
	bool ended_badly =
		server->figures.timed_out ||
		(server->signal && server->signal != serving->trial->workload->spec->stop_signal);
	if (server->launch_error)
		fail(serving, "server", "the server %s", ending);
	else if (!server->figures.stopped)
		fail(serving, "server", "the server %s %s%s", ending,
		     attempt->load_begin_ns ? "during the load" : "before it was ready",
		     explain_death(serving));
	else if (ended_badly && !attempt->failed_step)
		fail(serving, "server", "the server %s after the load", ending);
	if (str_equal(attempt->failed_step, "server"))
		attempt->timed_out = server->figures.timed_out;
	if (!attempt->failed_step)
		return;
	struct text tail = { 0 };
	add_last_words(&tail, "the server", server);
	if (str_equal(attempt->failed_step, "ready"))
		add_last_words(&tail, "ready", &serving->probe);
	if (str_equal(attempt->failed_step, "load"))
		add_last_words(&tail, "the load", &attempt->load);
	attempt->failure_tail = text_take(&tail);
}

/* False if the server must not start. */
static bool check_port(struct serving *serving)
{
	struct trial *trial = serving->trial;
	const struct launch *launch = &trial->launch;
	if (trial->port.number && !port_is_free(launch->port) && port_accepts(launch->port)) {
		fail(serving, "server",
		     "the server was not started: port %d is taken by another process",
		     launch->port);
		return false;
	}
	if (!trial->port.number && !trial->server_began && (launch->ready || launch->port))
		serving->answered_early = is_ready(serving, FIRST_PROBE_NS);
	trial->server_began = true;
	return !serving->interrupted;
}

static void serve(struct serving *serving, struct spawn_request *request)
{
	struct trial *trial = serving->trial;
	request->limits.timeout_ns = 0; /* `ready` and the load have the limits */
	serving->interrupted =
		!trial_start(trial, serving->server, request, &serving->attempt->execution);
	if (serving->interrupted)
		return;
	if (await_ready(serving))
		run_load(serving);
	spawner_stop(serving->server);
	serving->interrupted |= !trial_finish(trial, serving->server) || !trial_can_run(trial);
	split_cpu(serving);
	judge_server(serving);
	if (serving->answered_early && serving->attempt->load_begin_ns)
		caveat_add(&trial->record->caveats, "ready_without_server",
			   "`ready` succeeded before the server was started, so the load may start "
			   "too soon, or "
			   "reach another server. Make `ready` ask the server itself, on {port}.");
}

bool server_run(struct trial *trial, struct attempt *attempt, struct spawn_request *request)
{
	struct serving serving = { trial, attempt, &trial->session->spawner,
				   &trial->session->client };
	AUTO_FREE char *path = server_window_path(trial->directory);
	AUTO_CLOSE int window =
		attempt->wrapped ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644) : -1;
	serving.window = window;
	write_window(&serving);
	if (check_port(&serving))
		serve(&serving, request);
	execution_free(&serving.probe);
	if (window >= 0)
		unlink(path);
	return !serving.interrupted;
}
