/* The counters lane: software and hardware events, counted over the whole process tree. */
#include <math.h>
#include <profrun/lane.h>

#include "lib/base/clock.h"
#include "lib/base/list.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/perfevent/repeats.h"
#include "lib/stats/describe.h"
#include "plugins/counters/reads.h"

#define SUPERVISOR "profrun-counters"
#define DEFAULT_REPEAT_NS (2 * NS_PER_S)

enum { DEFAULT_REPEATS = 10 };

static const struct derived {
	const char *name, *numerator, *denominator, *unit;
	uint32_t better;
} derived[] = {
	{ "instructions_per_cycle", "instructions", "cycles", "per cycle", PROFRUN_HIGHER },
	{ "clock_ghz", "cycles", "task-clock", "GHz", PROFRUN_NEUTRAL },
	{ "branch_miss_rate", "branch-misses", "branches", "ratio", PROFRUN_LOWER },
	{ "cache_miss_rate", "cache-misses", "cache-references", "ratio", PROFRUN_LOWER },
	{ "l1_dcache_miss_rate", "L1-dcache-load-misses", "L1-dcache-loads", "ratio",
	  PROFRUN_LOWER },
	{ "l1_icache_miss_rate", "L1-icache-load-misses", "L1-icache-loads", "ratio",
	  PROFRUN_LOWER },
	{ "llc_miss_rate", "LLC-load-misses", "LLC-loads", "ratio", PROFRUN_LOWER },
	{ "dtlb_miss_rate", "dTLB-load-misses", "dTLB-loads", "ratio", PROFRUN_LOWER },
	{ "itlb_miss_rate", "iTLB-load-misses", "iTLB-loads", "ratio", PROFRUN_LOWER },
	{ "frontend_stall_rate", "stalled-cycles-frontend", "cycles", "ratio", PROFRUN_LOWER },
	{ "backend_stall_rate", "stalled-cycles-backend", "cycles", "ratio", PROFRUN_LOWER },
};

/* Their usual names, once each, joined by commas. NULL after a caveat. */
static char *chosen_events(profrun_job *job)
{
	AUTO_STRLIST struct strlist lines = { 0 };
	AUTO_STRLIST struct strlist typed = { 0 };
	AUTO_STRLIST struct strlist names = { 0 };
	AUTO_ERROR struct error error = { 0 };
	const char *option = job->option(job, "events");
	strlist_add_split(&lines, option ? option : "", '\n');
	for (size_t i = 0; i < lines.count; i++)
		strlist_add_split(&typed, lines.items[i], ',');
	struct event event;
	for (size_t i = 0; i < typed.count && event_find(typed.items[i], &event, &error); i++)
		if (!strlist_contains(&names, event.name))
			strlist_add(&names, event.name);
	if (!error.message && (names.count == 0 || names.count > EVENT_LIMIT))
		error_format(&error, "`events` must name 1 to %d events", EVENT_LIMIT);
	if (!error.message)
		return strlist_join(&names, ",");
	job->caveat(job, "bad_option", "%s", error.message);
	return NULL;
}

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "capture", "counters.capture.jsonl", PROFRUN_REQUIRED | PROFRUN_INPUT);
	if (job->fact(job, "offline"))
		return PROFRUN_OK;
	AUTO_FREE char *events = chosen_events(job);
	if (!events)
		return PROFRUN_BAD_OPTION;
	job->load_only(job);
	job->require(job, SUPERVISOR, "Install profrun again");
	job->repeat(job, job->number(job, "executions") ? INT64_MAX : DEFAULT_REPEAT_NS);
	return PROFRUN_OK;
}

static void add_supervisor(profrun_job *job)
{
	AUTO_FREE char *events = chosen_events(job);
	job->arg(job, "%s", job->find(job, SUPERVISOR));
	job->arg(job, "--capture=%s", job->path(job, "capture"));
	job->arg(job, "--events=%s", events);
	if (job->number(job, "kernel"))
		job->arg(job, "--kernel");
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	const char *executions = job->fact(job, "executions");
	int64_t repeats =
		job->number(job, "executions") ? job->number(job, "executions") : DEFAULT_REPEATS;
	if ((executions ? strtoll(executions, NULL, 10) : 0) + 1 >= repeats)
		job->done(job);
	add_supervisor(job);
	if (job->fact(job, "load_window_path"))
		job->arg(job, "--load-window=%s", job->fact(job, "load_window_path"));
	job->arg(job, "--");
	job->args(job, argv);
	return PROFRUN_OK;
}

static enum profrun_state attach_argv(profrun_job *job, int pid)
{
	add_supervisor(job);
	job->arg(job, "--attach=%d", pid);
	return PROFRUN_OK;
}

static const double *counts_of(const struct reads *reads, const char *name)
{
	for (size_t i = 0; i < reads->series_count; i++)
		if (str_equal(reads->series[i].event.name, name))
			return reads->series[i].counts;
	return NULL;
}

/* Of the executions that have the figure. `divisors` may be NULL. */
static struct description describe(const struct reads *reads, const double *values,
				   const double *divisors)
{
	AUTO_FREE double *known = xcalloc(reads->execution_count, sizeof *known);
	size_t count = 0;
	for (size_t i = 0; i < reads->execution_count; i++) {
		double value = divisors ? values[i] / divisors[i] : values[i];
		if (isfinite(value))
			known[count++] = value;
	}
	return stats_describe(known, count);
}

static void write_metric(profrun_job *job, const struct profrun_column *metric,
			 const struct description *figure)
{
	if (!figure->count)
		return;
	job->metric(job, metric->name, figure->median, metric->unit, metric->better);
	if (!isnan(figure->low))
		job->interval(job, metric->name, figure->low, figure->high);
	job->headline(job, metric->name);
}

/* Gives how many were counted. */
static size_t write_events(profrun_job *job, const struct reads *reads)
{
	static const struct profrun_column columns[] = {
		{ "event" },
		{ "median", "count" },
		{ "min", "count" },
		{ "max", "count" },
		{ "stddev", "count" },
		{ "executions", "count" },
		{ "counted", "ratio" },
		{ NULL },
	};
	profrun_set *table = job->table(job, "events", columns);
	size_t written = 0;
	for (size_t i = 0; i < reads->series_count; i++) {
		const struct series *series = &reads->series[i];
		struct description figure = describe(reads, series->counts, NULL);
		if (!figure.count)
			continue;
		const char *unit = event_is_clock(&series->event) ? "ns" : "count";
		write_metric(job,
			     &(struct profrun_column){ series->event.metric, unit, PROFRUN_LOWER },
			     &figure);
		const struct profrun_cell cells[] = {
			{ series->event.metric },	   { .number = figure.median },
			{ .number = figure.min },	   { .number = figure.max },
			{ .number = figure.stddev },	   { .number = figure.count },
			{ .number = series->least_share },
		};
		job->row(table, cells, COUNT_OF(cells));
		written++;
	}
	return written;
}

static void write_ratio(profrun_job *job, const struct reads *reads,
			const struct profrun_column *metric, const double *values,
			const double *divisors)
{
	if (!values || !divisors)
		return;
	struct description figure = describe(reads, values, divisors);
	write_metric(job, metric, &figure);
}

static void write_derived(profrun_job *job, const struct reads *reads)
{
	bool user_only = false;
	for (size_t i = 0; i < reads->series_count; i++)
		user_only |= reads->series[i].user_only;
	write_ratio(job, reads, &(struct profrun_column){ "cpus_used", "CPUs" },
		    counts_of(reads, "task-clock"), reads->wall_ns);
	for (const struct derived *ratio = derived; ratio < derived + COUNT_OF(derived); ratio++) {
		/* The clock includes time in the kernel, so user-mode cycles would seem slow. */
		if (user_only && str_equal(ratio->denominator, "task-clock"))
			continue;
		write_ratio(job, reads,
			    &(struct profrun_column){ ratio->name, ratio->unit, ratio->better },
			    counts_of(reads, ratio->numerator),
			    counts_of(reads, ratio->denominator));
	}
}

static void add_name(struct text *list, const char *name)
{
	text_addf(list, "%s%s", list->length ? ", " : "", name);
}

static void explain_estimates(profrun_job *job, const struct reads *reads)
{
	AUTO_TEXT struct text scaled = { 0 };
	AUTO_TEXT struct text user_only = { 0 };
	double least = 1;
	for (size_t i = 0; i < reads->series_count; i++) {
		const struct series *series = &reads->series[i];
		least = fmin(least, series->least_share);
		if (series->least_share < WHOLE_SHARE)
			add_name(&scaled, series->event.name);
		if (series->user_only)
			add_name(&user_only, series->event.name);
	}
	if (scaled.length)
		job->caveat(
			job, "counters_multiplexed",
			"These are estimates, scaled from as little as %s of the time: %s. Name "
			"fewer `events`.",
			units_format(least, "ratio").text, scaled.data);
	if (user_only.length && job->number(job, "kernel"))
		job->caveat(job, "user_mode_only",
			    "Counted in user mode only: %s. Run as root to include the kernel, or "
			    "set the option `kernel` to no to get the same for every user.",
			    user_only.data);

	const double *clock = counts_of(reads, "task-clock");
	double unseen =
		clock ? reads->cpu_ns - describe(reads, clock, NULL).mean * reads->execution_count
		      : 0;
	if (unseen > reads->cpu_ns / 4 && unseen > 50.0 * NS_PER_MS * reads->execution_count)
		job->caveat(
			job, "time_uncounted",
			"%s of the CPU time was not counted, so all counts are too low. Counting "
			"stops at a setuid program: measure a copy that is not.",
			units_format(unseen / reads->cpu_ns, "ratio").text);
}

/* Events follow every process, but the kernel's accounts only those that were waited for. */
static void explain_unaccounted(profrun_job *job, const struct reads *reads)
{
	AUTO_TEXT struct text names = { 0 };
	for (size_t i = 0; i < reads->series_count; i++)
		if (reads->series[i].from_usage)
			add_name(&names, reads->series[i].event.name);
	const double *clock = counts_of(reads, "task-clock");
	double counted = clock ? describe(reads, clock, NULL).mean * reads->execution_count : 0;
	double unseen = counted - reads->cpu_ns;
	if (names.length && unseen > counted / 4 &&
	    unseen > 20.0 * NS_PER_MS * reads->execution_count)
		job->caveat(job, "processes_unaccounted",
			    "These are too low: %s. They leave out processes that nobody waited "
			    "for, which used %s of the CPU time. Run as root, or have the workload "
			    "wait for its children and not ignore SIGCHLD.",
			    names.data, units_format(unseen / counted, "ratio").text);
}

/* For an event that could be opened, and was never on a counter. */
static const char *why_never_counted(const struct reads *reads)
{
	for (size_t i = 0; i < reads->series_count; i++)
		if (event_is_hardware(&reads->series[i].event) &&
		    describe(reads, reads->series[i].counts, NULL).count)
			return "No counter was ever free. Name fewer `events`.";
	return "No hardware counter ran at all. If this CPU has efficiency cores, pin the workload "
	       "to its performance cores with `cpus`. Otherwise, end any other profiler.";
}

static void explain_absences(profrun_job *job, const struct reads *reads)
{
	AUTO_PAIRS struct pairs names_by_cause = { 0 };
	for (size_t i = 0; i < reads->series_count; i++) {
		const struct series *series = &reads->series[i];
		if (describe(reads, series->counts, NULL).count)
			continue;
		const char *cause = series->missing ? series->missing : why_never_counted(reads);
		AUTO_TEXT struct text names = { 0 };
		if (pairs_get(&names_by_cause, cause))
			text_add(&names, pairs_get(&names_by_cause, cause));
		add_name(&names, series->event.name);
		pairs_set(&names_by_cause, cause, names.data);
	}
	AUTO_TEXT struct text message = { 0 };
	for (size_t i = 0; i < names_by_cause.count; i++)
		text_addf(&message, "%sNot counted: %s. %s", i ? " " : "",
			  names_by_cause.items[i].value, names_by_cause.items[i].name);
	if (message.length)
		job->caveat(job, reads->denial ? "permission_denied" : "events_unavailable", "%s",
			    message.data);
}

static enum profrun_state summarize(profrun_job *job)
{
	AUTO_ERROR struct error error = { 0 };
	CLEANUP(reads_free) struct reads reads = { 0 };
	if (!reads_load(&reads, job->path(job, "capture"), &error)) {
		job->caveat(job, "capture_unreadable", "%s", error.message);
		return PROFRUN_TOOL_FAILED;
	}
	job->tool(job, reads.denial ? "getrusage" : "perf_event_open", NULL);
	if (repeats_skip_work(job, reads.first_cpu_ns, reads.cpu_ns, reads.execution_count)) {
		reads.execution_count = 1;
		reads.cpu_ns = reads.first_cpu_ns;
	}
	if (!write_events(job, &reads)) {
		explain_absences(job, &reads);
		return PROFRUN_TOOL_MISSING;
	}
	write_derived(job, &reads);
	job->metric(job, "executions", reads.execution_count, "count", PROFRUN_NEUTRAL);
	if (reads.denial)
		job->caveat(
			job, "rusage_fallback",
			"The figures are the kernel's accounts of processes that ended and were "
			"waited for. %s",
			reads.denial);
	explain_absences(job, &reads);
	explain_estimates(job, &reads);
	explain_unaccounted(job, &reads);
	return PROFRUN_OK;
}

static const struct profrun_option options[] = {
	{ "events", PROFRUN_LIST,
	  "task-clock,page-faults,context-switches,cpu-migrations,instructions,cycles,branches,"
	  "branch-misses,cache-references,cache-misses",
	  "what to count, as `perf list` names it" },
	{ "executions", PROFRUN_INT, NULL,
	  "executions to take the median of; unset, up to 10 in 2 s", "1..100000" },
	{ "kernel", PROFRUN_BOOL, "yes", "count hardware events in the kernel too, where allowed" },
	{ NULL },
};

static const struct profrun_column metrics[] = {
	{ "task_clock_ns", "ns", PROFRUN_LOWER },
	{ "cpu_clock_ns", "ns", PROFRUN_LOWER },
	{ "executions", "count" },
	{ "cpus_used", "CPUs" },
	{ "instructions_per_cycle", "per cycle", PROFRUN_HIGHER },
	{ "clock_ghz", "GHz" },
	{ "*_miss_rate", "ratio", PROFRUN_LOWER },
	{ "*_stall_rate", "ratio", PROFRUN_LOWER },
	EVENT_METRICS,
	{ NULL },
};

PROFRUN_LANE(.name = "counters", .version = PACKAGE_VERSION,
	     .summary = "CPU time, faults, switches and hardware events of the whole process tree",
	     .options = options, .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize,
	     .metrics = metrics, .attachArgv = attach_argv);
