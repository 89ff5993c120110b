/* The wait lane: wall time by stack, and the critical path. log.h explains the design. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "lib/perfevent/event.h"
#include "lib/sampler/timer/channel.h"
#include "lib/symbol/module_store.h"
#include "plugins/wait/lane/results.h"
#include "plugins/wait/lane/timeline.h"
#include "plugins/wait/preload/channel.h"

#define SUPERVISOR "profrun-wait"
#define REINSTALL "Install profrun again"

enum { BLOCK_INTERVALS = 4096 };

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "log", "wait.log.bin", PROFRUN_REQUIRED | PROFRUN_TEMPORARY);
	job->artifact(job, "intervals", "wait.intervals.bin", PROFRUN_REQUIRED | PROFRUN_TEMPORARY);
	job->artifact(job, MODULE_STORE_ARTIFACT, "wait.modules/", PROFRUN_TEMPORARY);
	job->require(job, SUPERVISOR, REINSTALL);
	job->require(job, CALLS_LIBRARY, REINSTALL);
	job->require(job, TIMER_LIBRARY, REINSTALL);
	job->load_only(job);
	return PROFRUN_OK;
}

static void add_supervisor(profrun_job *job, bool has_events)
{
	job->arg(job, "%s", job->find(job, SUPERVISOR));
	job->arg(job, "--log=%s", job->path(job, "log"));
	job->arg(job, "--intervals=%s", job->path(job, "intervals"));
	job->arg(job, "--modules=%s", job->path(job, MODULE_STORE_ARTIFACT));
	job->arg(job, "--tick-ns=%" PRId64, job->number(job, "tick"));
	job->arg(job, "--frequency=%" PRId64, job->number(job, "frequency"));
	job->arg(job, "--switches=%s", job->option(job, "switches"));
	if (has_events)
		job->arg(job, "--events");
}

static enum profrun_state attach_argv(profrun_job *job, int pid)
{
	add_supervisor(job, perfevent_probe(NULL) == 0);
	job->arg(job, "--attach=%d", pid);
	return PROFRUN_OK;
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	bool has_events = perfevent_probe(NULL) == 0;
	bool can_preload = !job->fact(job, "foreign_binary");
	add_supervisor(job, has_events);
	if (!has_events && can_preload)
		job->preload(job, job->find(job, TIMER_LIBRARY));
	if (can_preload && job->number(job, "wrap_locks"))
		job->preload(job, job->find(job, CALLS_LIBRARY));
	job->arg(job, "--");
	job->args(job, argv);
	return PROFRUN_OK;
}

/* The last first. */
static bool read_intervals(const char *path, const struct log *log,
			   void (*take)(void *context, const struct interval *interval),
			   void *context, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_FREE struct interval *block = xcalloc(BLOCK_INTERVALS, sizeof *block);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_errno(error, "%s", path);
	for (off_t left = status.st_size / sizeof *block; left > 0;) {
		size_t count = left < BLOCK_INTERVALS ? left : BLOCK_INTERVALS;
		ssize_t bytes = count * sizeof *block;
		left -= count;
		if (pread(fd, block, bytes, left * sizeof *block) != bytes)
			return error_errno(error, "%s", path);
		while (count--) {
			if (!log_accepts(log, &block[count]))
				return error_set(error, "%s is damaged", path);
			take(context, &block[count]);
		}
	}
	return true;
}

struct busiest {
	int64_t start, end, *running_ns;
	uint32_t thread;
};

static void count_running(void *context, const struct interval *interval)
{
	struct busiest *busiest = context;
	int64_t start = interval->start > busiest->start ? interval->start : busiest->start;
	int64_t end = interval->end < busiest->end ? interval->end : busiest->end;
	int64_t *sums = busiest->running_ns;
	if (interval->type == INTERVAL_RUNNING && start < end)
		sums[interval->thread] += end - start;
}

/* No thread ends a server's load, so the path ends in the one that did the most. */
static bool find_busiest(profrun_job *job, const struct log *log, struct busiest *busiest,
			 struct error *error)
{
	AUTO_FREE int64_t *sums = busiest->running_ns = xcalloc(log->thread_count, sizeof *sums);
	if (!read_intervals(job->path(job, "intervals"), log, count_running, busiest, error))
		return false;
	for (size_t i = 1; i < log->thread_count; i++)
		if (log->threads[i].end >= busiest->end && sums[i] > sums[busiest->thread])
			busiest->thread = i;
	busiest->thread = busiest->thread ?: log->totals.last_thread ?: 1;
	return true;
}

static int64_t fact_or(profrun_job *job, const char *key, int64_t otherwise)
{
	const char *fact = job->fact(job, key);
	return fact ? strtoll(fact, NULL, 10) : otherwise;
}

struct reading {
	struct walk walk;
	struct wait_timeline timeline;
};

static void take_interval(void *context, const struct interval *interval)
{
	struct reading *reading = context;
	walk_add(&reading->walk, interval);
	wait_timeline_add(&reading->timeline, interval);
}

static bool analyse(profrun_job *job, const struct log *log, struct error *error)
{
	const struct log_totals *totals = &log->totals;
	struct busiest last = { fact_or(job, "load_begin_ns", totals->start),
				fact_or(job, "load_end_ns", totals->end) };
	last.end = last.end < totals->end ? last.end : totals->end;
	if (last.end <= last.start)
		return error_set(error, "The workload ended before anything of it was seen.");
	if (last.end == totals->end)
		last.thread = totals->last_thread;
	if (!last.thread && !find_busiest(job, log, &last, error))
		return false;

	struct reading reading;
	CLEANUP(wording_free) struct wording wording;
	wording_start(&wording, job, log);
	walk_start(&reading.walk, log, last.start, last.end, last.thread);
	wait_timeline_start(&reading.timeline, &wording, &reading.walk);
	bool is_whole =
		read_intervals(job->path(job, "intervals"), log, take_interval, &reading, error);
	walk_finish(&reading.walk);
	wait_timeline_finish(&reading.timeline);
	if (is_whole) {
		results_write(&wording, &reading.walk);
		caveats_write(job, &reading.walk);
	}
	walk_free(&reading.walk);
	return is_whole;
}

static enum profrun_state summarize(profrun_job *job)
{
	AUTO_ERROR struct error error = { 0 };
	CLEANUP(log_free) struct log log = { 0 };
	if (!log_read(&log, job->path(job, "log"), &error)) {
		job->caveat(job, "capture_unreadable", "%s", error.message);
		return PROFRUN_TOOL_FAILED;
	}
	if (log.failure) {
		job->caveat(job, "sampler_failed", "%s", log.failure);
		return PROFRUN_TOOL_FAILED;
	}
	if (log.totals.lost_records) {
		job->caveat(job, "lost_records",
			    "%" PRId64
			    " records of threads were lost to a full buffer, so the path "
			    "cannot be followed. Set the option `switches` to never, or run on a "
			    "machine that is less busy.",
			    log.totals.lost_records);
		return PROFRUN_EVIDENCE_INVALID;
	}
	job->tool(job, log.totals.has_events ? "perf_event_open" : "procfs", NULL);
	if (!analyse(job, &log, &error)) {
		job->caveat(job, "no_evidence", "%s", error.message);
		return PROFRUN_EVIDENCE_INVALID;
	}
	return PROFRUN_OK;
}

static const struct profrun_option options[] = {
	{ "tick", PROFRUN_DURATION, "2ms", "how often new waits are probed", "100us..1s" },
	{ "frequency", PROFRUN_INT, "499", "stack samples for each second of CPU time",
	  "1..100000" },
	{ "switches", PROFRUN_CHOICE, "auto",
	  "whether to record each context switch; auto stops if they are very frequent",
	  "auto|always|never" },
	{ "wrap_locks", PROFRUN_BOOL, "yes",
	  "preload a library that tells who releases each lock and condition" },
	{ "top", PROFRUN_INT, "30", "the most rows in the tables of activities and locks", "1.." },
	{ NULL },
};

static const struct profrun_column metrics[] = {
	{ "critical_path_ns", "ns", PROFRUN_LOWER }, { "path_running_ns", "ns", PROFRUN_LOWER },
	{ "path_blocked_ns", "ns", PROFRUN_LOWER },  { "path_preempted_ns", "ns", PROFRUN_NEUTRAL },
	{ "unexplained_ns", "ns", PROFRUN_NEUTRAL }, { NULL },
};

PROFRUN_LANE(.name = "wait", .version = PACKAGE_VERSION,
	     .summary = "wall time by stack, the critical path, and contended locks",
	     .options = options, .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize,
	     .metrics = metrics, .explains = PROFRUN_EXPLAINS_WAITING, .attachArgv = attach_argv);
