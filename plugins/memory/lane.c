/* The memory lane: every allocation, with its stack and its exact lifetime.
 *
 * A live run is analysed by the supervisor as it goes (supervisor/analysis.c), which leaves its
 * findings in a file. Any other trace is analysed in summarize. From the findings on, both take the
 * same way. */
#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/inject/preloading.h"
#include "lib/symbol/module_store.h"
#include "lib/trace/jsonl_reader.h"
#include "plugins/memory/analysis_arguments.h"
#include "plugins/memory/report/naming.h"
#include "plugins/memory/report/results.h"
#include "plugins/memory/trace/read.h"
#include "plugins/memory/trace/trace_file.h"

#define SAMPLED_EVENTS "JSON Lines cannot say that a trace is sampled; use the format text or jsonl"
#define SUPERVISOR "memory-supervisor"
#define PRELOAD "memory-preload.so"

static bool option_is(profrun_job *job, const char *name, const char *value)
{
	return key_equal(job->option(job, name), value);
}

static bool is_offline(profrun_job *job)
{
	return job->fact(job, "offline") != NULL;
}

static bool workload_writes_trace(profrun_job *job)
{
	return !is_offline(job) && option_is(job, "source", "workload");
}

static bool is_traced(profrun_job *job)
{
	return !is_offline(job) && !workload_writes_trace(job);
}

static bool wants_events(profrun_job *job)
{
	return option_is(job, "format", "events") && !workload_writes_trace(job);
}

/* The events are written from the binary trace, once their pools have names. */
static bool stores_trace(profrun_job *job)
{
	return is_traced(job) && (job->number(job, "keep_trace") || wants_events(job));
}

static void plan_artifacts(profrun_job *job)
{
	if (workload_writes_trace(job))
		job->artifact(job, "trace", "memory.trace.jsonl", PROFRUN_INPUT);
	else
		job->artifact(job, "trace", "memory.trace.zst",
			      PROFRUN_INPUT |
				      (job->number(job, "keep_trace") ? 0 : PROFRUN_TEMPORARY));
	/* `profrun analyze` prints the first report. */
	if (wants_events(job))
		job->artifact(job, "events", "memory.trace.jsonl", PROFRUN_REPORT);
	bool jsonl_first = option_is(job, "format", "jsonl");
	job->artifact(job, "text", "memory.report.txt", jsonl_first ? 0 : PROFRUN_REPORT);
	job->artifact(job, "jsonl", "memory.report.jsonl", PROFRUN_REPORT);
	job->artifact(job, "findings", "memory.findings.tmp", PROFRUN_TEMPORARY);
	if (is_traced(job))
		job->artifact(job, MODULE_STORE_ARTIFACT, "memory.modules/", 0);
	job->artifact(job, "spill", "memory.lifetimes.tmp", PROFRUN_TEMPORARY);
}

static enum profrun_state plan(profrun_job *job)
{
	plan_artifacts(job);
	if (workload_writes_trace(job) && job->option(job, "flight_capacity")) {
		job->caveat(job, "bad_option",
			    "flight_capacity limits profrun's own tracer, which source: workload "
			    "does not use; leave one of them out");
		return PROFRUN_BAD_OPTION;
	}
	if (job->option(job, "sample") && !is_traced(job)) {
		job->caveat(job, "bad_option",
			    "sample makes profrun's own tracer record less, and cannot apply to a "
			    "trace that has been written; leave it out");
		return PROFRUN_BAD_OPTION;
	}
	if (job->option(job, "sample") && wants_events(job)) {
		job->caveat(job, "bad_option", SAMPLED_EVENTS);
		return PROFRUN_BAD_OPTION;
	}
	if (is_traced(job) && preloading_is_refused(job, "use `source: workload`"))
		return PROFRUN_TOOL_MISSING;
	if (is_traced(job) && (!job->find(job, SUPERVISOR) || !job->find(job, PRELOAD))) {
		job->caveat(job, "tool_unavailable",
			    SUPERVISOR " or " PRELOAD " is not in profrun's libexec folder; "
				       "install profrun again");
		return PROFRUN_TOOL_MISSING;
	}
	return PROFRUN_OK;
}

static struct analyser_settings settings_of(profrun_job *job)
{
	return (struct analyser_settings){ .spill_path = job->path(job, "spill"),
					   .lifetime_rows =
						   (uint64_t)job->number(job, "occurrences"),
					   .live_rows = (uint64_t)job->number(job, "top"),
					   .one_pool = job->option(job, "name") != NULL };
}

static void add_flag(profrun_job *job, const char *flag, const char *value)
{
	job->args(job, (const char *const[]){ flag, value, NULL });
}

static void add_number_flag(profrun_job *job, const char *flag, const char *option)
{
	job->arg(job, "%s", flag);
	job->arg(job, "%" PRId64, job->number(job, option));
}

static void add_analysis_arguments(profrun_job *job)
{
	struct analyser_settings settings = settings_of(job);
	AUTO_FREE char *lifetime_rows = xasprintf("%" PRIu64, settings.lifetime_rows);
	AUTO_FREE char *live_rows = xasprintf("%" PRIu64, settings.live_rows);
	const char *words[ANALYSIS_ARGUMENT_COUNT] = {
		[ANALYSIS_FINDINGS_PATH] = job->path(job, "findings"),
		[ANALYSIS_SPILL_PATH] = settings.spill_path,
		[ANALYSIS_MODULES_PATH] = job->path(job, MODULE_STORE_ARTIFACT),
		[ANALYSIS_TRACE_PATH] = stores_trace(job) ? job->path(job, "trace") : "",
		[ANALYSIS_LIFETIME_ROWS] = lifetime_rows,
		[ANALYSIS_LIVE_ROWS] = live_rows,
		[ANALYSIS_ONE_POOL] = settings.one_pool ? "1" : "0",
	};
	for (size_t i = 0; i < ANALYSIS_ARGUMENT_COUNT; i++)
		add_flag(job, "--analysis", words[i]);
}

/* Shells, interpreters and make allocate for each variable, so their counts would move with the
 * caller's environment. */
static void pad_environment(profrun_job *job)
{
	const char *padder = job->find(job, "pad-environment");
	if (padder && !job->number(job, "keep_env"))
		job->arg(job, "%s", padder);
}

static void add_supervisor(profrun_job *job)
{
	job->preload(job, job->find(job, PRELOAD));
	job->arg(job, "%s", job->find(job, SUPERVISOR));
	if (job->number(job, "verify"))
		job->arg(job, "--verify");
	if (job->number(job, "portable"))
		job->arg(job, "--portable");
	add_number_flag(job, "--max-depth", "depth");
	add_number_flag(job, "--max-threads", "max_threads");
	if (job->option(job, "flight_capacity")) {
		add_number_flag(job, "--flight-capacity", "flight_capacity");
		add_flag(job, "--flight-policy", job->option(job, "flight_policy"));
	}
	if (job->option(job, "sample"))
		add_number_flag(job, "--sample", "sample");
	if (job->fact(job, "stop_signal"))
		add_flag(job, "--stop-signal", job->fact(job, "stop_signal"));
	add_analysis_arguments(job);
	job->arg(job, "--");
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	if (workload_writes_trace(job)) {
		job->env(job, TRACE_VARIABLE, "%s", job->path(job, "trace"));
	} else {
		pad_environment(job);
		add_supervisor(job);
	}
	job->args(job, argv);
	return PROFRUN_OK;
}

/* Gives the kind of caveat with which it failed, or NULL. */
static const char *obtain_findings(profrun_job *job, struct findings *findings, struct error *error)
{
	if (is_traced(job) && !file_exists(job->path(job, "findings"))) {
		error_format(
			error,
			"the supervisor was killed or failed before it had analysed the trace; "
			"see the lane's standard error, and check for room in memory and in the "
			"run's folder");
		return "capture_missing";
	}
	if (is_traced(job))
		return findings_load(findings, job->path(job, "findings"), error)
			       ? NULL
			       : "capture_missing";
	if (workload_writes_trace(job) && !file_exists(job->path(job, "trace"))) {
		error_format(error, "the workload wrote no trace; make it write JSON Lines to the "
				    "path in " TRACE_VARIABLE ", or use source: preload");
		return "capture_missing";
	}
	struct analyser_settings settings = settings_of(job);
	return trace_analyse(job->path(job, "trace"), &settings, NULL, findings, error)
		       ? NULL
		       : "capture_unreadable";
}

static bool write_results(profrun_job *job, struct findings *findings, struct report *report,
			  struct error *error)
{
	struct report_options options = {
		.top = (uint64_t)job->number(job, "top"),
		.occurrences = (uint64_t)job->number(job, "occurrences"),
		.min_live_bytes = (uint64_t)job->number(job, "min_live_bytes"),
		.name = job->option(job, "name"),
		.sort = job->option(job, "sort"),
	};
	if (!naming_name_pools(job, findings))
		return error_errno(error, "cannot name the call sites");
	if (!report_select(report, findings, &options, job->path(job, "spill"), error) ||
	    !report_write(report, REPORT_TEXT, job->path(job, "text"), error) ||
	    !report_write(report, REPORT_JSONL, job->path(job, "jsonl"), error))
		return false;
	AUTO_FREE struct stack_builder *stacks = stack_builder_new(job, findings);
	struct results results = { job, findings, report, stacks };
	if (findings->integrity.events) {
		results_write_metrics(&results);
		results_write_profiles(&results);
		results_write_tables(&results);
		results_write_resident(&results);
		results_write_lost(&results);
		results_write_growth(&results);
		results_write_curves(&results);
	}
	return true;
}

static bool write_events(profrun_job *job, const struct findings *findings, struct error *error)
{
	const char *trace = job->path(job, "trace");
	struct jsonl_writer *writer = jsonl_writer_open(job->path(job, "events"), findings, error);
	if (!writer)
		return false;
	AUTO_FINDINGS struct findings again = { 0 };
	bool copied = trace_analyse(trace, &(struct analyser_settings){ 0 }, writer, &again, error);
	return jsonl_writer_close(writer, copied ? error : NULL) && copied;
}

static bool complete_trace(profrun_job *job, struct findings *findings, struct error *error)
{
	if (is_traced(job) && job->number(job, "keep_trace")) {
		if (!naming_store_frames(job, findings))
			return error_errno(error, "cannot name the frames");
		if (!trace_file_append_names(job->path(job, "trace"), findings, error))
			return false;
	}
	return !wants_events(job) || write_events(job, findings, error);
}

static enum profrun_state summarize(profrun_job *job)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_FINDINGS struct findings findings = { 0 };
	AUTO_REPORT struct report report = { 0 };
	const char *failure = obtain_findings(job, &findings, &error);
	if (!failure && wants_events(job) && !findings.is_binary) {
		failure = "bad_option";
		error_format(&error, "%s is JSON Lines already; use the format text or jsonl",
			     job->path(job, "trace"));
	}
	if (!failure && wants_events(job) && findings.sample_bytes) {
		failure = "bad_option";
		error_format(&error, SAMPLED_EVENTS);
	}
	if (!failure && !write_results(job, &findings, &report, &error))
		failure = "analysis_failed";
	/* After a live run the figures stand without it. */
	if (!failure && !complete_trace(job, &findings, &error)) {
		if (is_offline(job))
			failure = "not_stored";
		else
			job->caveat(job, "not_stored", "%s; make room on that disk and trace again",
				    error.message);
	}
	if (!failure)
		return results_judge(job, &findings);
	job->caveat(job, failure, "%s", error.message);
	return PROFRUN_TOOL_FAILED;
}

static const struct profrun_option options[] = {
	{ "top", PROFRUN_INT, "20", "the most pools, and the most live blocks, in the report",
	  "0.." },
	{ "occurrences", PROFRUN_INT, "40", "the most lifetimes in the report", "0.." },
	{ "name", PROFRUN_STRING, NULL, "report only the rows of this pool" },
	{ "min_live_bytes", PROFRUN_SIZE, "0",
	  "leave out pools with fewer live bytes, and smaller live blocks" },
	{ "sort", PROFRUN_CHOICE, "live", "the order of the pools", REPORT_SORT_KEYS },
	{ "format", PROFRUN_CHOICE, "text",
	  "what analyze prints; events writes the whole trace as JSON Lines, in a run too",
	  "text|jsonl|events" },
	{ "source", PROFRUN_CHOICE, "preload",
	  "trace the workload, or read the trace that it writes to $" TRACE_VARIABLE,
	  "preload|workload" },
	{ "keep_trace", PROFRUN_BOOL, "no",
	  "keep the trace, packed with zstd, to analyse it again" },
	{ "sample", PROFRUN_SIZE, NULL,
	  "record about one allocation in so many bytes, and give estimates", "64..1099511627776" },
	{ "depth", PROFRUN_INT, "256", "the most calls kept in a stack", "8..1024" },
	{ "max_threads", PROFRUN_INT, "4096", "the most threads traced at one time", "1..65536" },
	{ "flight_capacity", PROFRUN_SIZE, NULL, "keep at most this many bytes of events",
	  "4096.." },
	{ "flight_policy", PROFRUN_CHOICE, "overwrite_oldest",
	  "which events a full flight recorder loses", "overwrite_oldest|stop_when_full" },
	{ "verify", PROFRUN_BOOL, "no", "check every stack against libunwind's, which is slow" },
	{ "portable", PROFRUN_BOOL, "no",
	  "use only libunwind and clock_gettime, as on other architectures" },
	{ "keep_env", PROFRUN_BOOL, "no",
	  "do not pad the environment, though counts then vary with it" },
	{ NULL },
};

#define COUNTED (PROFRUN_EXACT | PROFRUN_PARTIAL)
#define JUDGED (PROFRUN_LOWER | PROFRUN_GATED | COUNTED)

static const struct profrun_column metrics[] = {
	{ "allocations", "count", JUDGED },
	{ "allocated_bytes", "bytes", JUDGED },
	{ "peak_bytes", "bytes", JUDGED },
	{ "leaked_bytes", "bytes", JUDGED },
	{ "lost_bytes", "bytes", JUDGED },
	{ "marked_allocations", "count", JUDGED },
	{ "marked_allocated_bytes", "bytes", JUDGED },
	{ "marked_peak_bytes", "bytes", JUDGED },
	{ "marked_leaked_bytes", "bytes", JUDGED },
	{ "lost_blocks", "count", PROFRUN_LOWER | COUNTED },
	{ "resident_peak_bytes", "bytes", PROFRUN_LOWER | PROFRUN_PARTIAL },
	{ "mappings", "count", PROFRUN_LOWER | PROFRUN_PARTIAL },
	{ "mapped_bytes", "bytes", PROFRUN_LOWER | PROFRUN_PARTIAL },
	{ "temporary_allocations", "count", COUNTED },
	{ "frees", "count", COUNTED },
	{ "names", "count", COUNTED },
	{ "completed_lifetimes", "count", COUNTED },
	{ "lifetime_samples", "count", COUNTED },
	{ "right_censored_allocations", "count", COUNTED },
	{ "live_bytes", "bytes", COUNTED },
	{ "high_water_live_bytes", "bytes", COUNTED },
	{ "freed_bytes", "bytes", COUNTED },
	{ "unmatched_frees", "count", COUNTED },
	{ "duplicate_allocations", "count", COUNTED },
	{ "timestamp_regressions", "count", COUNTED },
	{ "untracked_allocations", "count", COUNTED },
	{ "size_mismatches", "count", COUNTED },
	{ "high_water_time_ns", "ns", PROFRUN_NEUTRAL },
	{ "duration_ns", "ns", PROFRUN_NEUTRAL },
	{ "event_count", "count", PROFRUN_NEUTRAL },
	{ "processes", "count", PROFRUN_NEUTRAL },
	{ "verified_stacks", "count", PROFRUN_NEUTRAL },
	{ "mismatched_stacks", "count", PROFRUN_NEUTRAL },
	{ NULL },
};

PROFRUN_LANE(.name = "memory", .version = PACKAGE_VERSION,
	     .summary = "every allocation with its stack and lifetime, lost blocks, and the "
			"resident set",
	     .options = options, .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize,
	     .metrics = metrics, .explains = PROFRUN_EXPLAINS_MEMORY);
