/* The zones lane: how long each marked stretch of code takes, and how long its slowest instances.
 *
 * A live run is analysed by the supervisor as it goes, which leaves its findings in a file. A trace
 * is analysed in summarize. From the findings on, both take the same way. */
#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/inject/preloading.h"
#include "lib/trace/jsonl_reader.h"
#include "plugins/zones/lane/results.h"

#define SUPERVISOR "zones-supervisor"
#define RECORDER "zones-recorder.so"
#define REINSTALL "Install profrun again"
#define OWN_TRACE "have it write its own trace, with `source: workload`"

static bool is_recorded(profrun_job *job)
{
	return !job->fact(job, "offline") && !key_equal(job->option(job, "source"), "workload");
}

static enum profrun_state plan(profrun_job *job)
{
	if (!is_recorded(job)) {
		job->artifact(job, "trace", "zones.trace.jsonl", PROFRUN_INPUT);
		return PROFRUN_OK;
	}
	job->artifact(job, "findings", "zones.findings.tmp", PROFRUN_TEMPORARY);
	job->require(job, SUPERVISOR, REINSTALL);
	job->require(job, RECORDER, REINSTALL);
	job->load_only(job);
	return preloading_is_refused(job, OWN_TRACE) ? PROFRUN_TOOL_MISSING : PROFRUN_OK;
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	if (is_recorded(job)) {
		job->preload(job, job->find(job, RECORDER));
		job->arg(job, "%s", job->find(job, SUPERVISOR));
		job->arg(job, "%s", job->path(job, "findings"));
		job->arg(job, "%s", job->fact(job, "load_window_path") ?: "");
		job->arg(job, "%" PRId64, job->number(job, "max_threads"));
	} else {
		job->env(job, TRACE_VARIABLE, "%s", job->path(job, "trace"));
	}
	job->args(job, argv);
	return PROFRUN_OK;
}

static bool obtain_findings(profrun_job *job, struct findings *findings, struct trace_state *trace)
{
	AUTO_ERROR struct error error = { 0 };
	if (is_recorded(job)) {
		if (findings_load(findings, job->path(job, "findings"), &error))
			return true;
		job->caveat(job, "capture_missing",
			    "%s, so the supervisor was killed or failed. See the lane's standard "
			    "error, and check for room in the run's folder.",
			    error.message);
	} else if (!job->fact(job, "offline") && !file_exists(job->path(job, "trace"))) {
		job->caveat(job, "capture_missing",
			    "The workload wrote no trace. Make it write JSON Lines to the path "
			    "in " TRACE_VARIABLE ", or use `source: preload`.");
	} else if (trace_read(job->path(job, "trace"), findings, trace, &error)) {
		return true;
	} else {
		job->caveat(job, "capture_unreadable", "%s", error.message);
	}
	return false;
}

static void explain_emptiness(profrun_job *job, const struct findings *findings)
{
	const char *program = job->fact(job, "program");
	if (!is_recorded(job))
		job->caveat(job, "no_zones",
			    "The trace has no whole zone or frame, and no counter. Write events of "
			    "the kinds zone_begin and zone_end, or Chrome's of the phases B and E, "
			    "or X.");
	else if (job->fact(job, "static_binary"))
		job->caveat(job, "static_binary",
			    "%s is linked statically, so its marks cannot be seen. Link it "
			    "dynamically, or " OWN_TRACE ".",
			    program);
	else if (job->fact(job, "setuid_binary"))
		job->caveat(
			job, "setuid_binary",
			"%s is set-user-ID, so its marks cannot be seen. Profile a copy without "
			"that bit.",
			program);
	else if (findings->facts.marks_outside)
		job->caveat(job, "no_zones",
			    "The server has zones, but none began during the load. Put "
			    "PROFRUN_ZONE(\"name\") where it handles a request.");
	else if (!findings->facts.unseen_programs)
		job->caveat(job, "no_zones",
			    "The workload finished no zone. Include <profrun/mark.h>, put "
			    "PROFRUN_ZONE(\"name\") in the code to be timed, and build without "
			    "PROFRUN_NO_MARKS.");
}

static enum profrun_state summarize(profrun_job *job)
{
	AUTO_FINDINGS struct findings findings = { 0 };
	CLEANUP(trace_state_free) struct trace_state trace = { 0 };
	struct results results = { job, &findings, &trace };
	if (!obtain_findings(job, &findings, &trace))
		return PROFRUN_TOOL_FAILED;
	if (findings.facts.is_damaged) {
		job->caveat(job, "capture_damaged",
			    "The workload wrote over the recorder's memory, so no figure can be "
			    "trusted. Look for the stray write with a sanitizer.");
		return PROFRUN_EVIDENCE_INVALID;
	}
	if (results_are_empty(&findings)) {
		results_write_caveats(&results, 0);
		explain_emptiness(job, &findings);
		return PROFRUN_EVIDENCE_INVALID;
	}
	size_t names_without_metrics = results_write_figures(&results);
	results_write_profile(&results);
	results_write_timeline(&results);
	results_write_caveats(&results, names_without_metrics);
	return PROFRUN_OK;
}

static const struct profrun_option options[] = {
	{ "source", PROFRUN_CHOICE, "preload",
	  "record the workload's marks, or read the trace that it writes to $" TRACE_VARIABLE,
	  "preload|workload" },
	{ "max_threads", PROFRUN_INT, "4096", "the most threads that mark at one time",
	  "1..65536" },
	{ NULL },
};

#define TIMED (PROFRUN_LOWER | PROFRUN_PARTIAL)

static const struct profrun_column metrics[] = {
	{ "*.count", "count", TIMED },
	{ "*.total_ns", "ns", TIMED },
	{ "*.self_ns", "ns", TIMED },
	{ "*.p50_ns", "ns", TIMED },
	{ "*.p90_ns", "ns", TIMED },
	{ "*.p99_ns", "ns", TIMED },
	{ "*.max_ns", "ns", TIMED },
	{ "counter.*.min", "", PROFRUN_PARTIAL },
	{ "counter.*.max", "", PROFRUN_PARTIAL },
	{ "counter.*.last", "", PROFRUN_PARTIAL },
	{ NULL },
};

PROFRUN_LANE(.name = "zones", .version = PACKAGE_VERSION,
	     .summary = "the time of each marked zone, with its percentiles and slowest instances",
	     .options = options, .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize,
	     .metrics = metrics);
