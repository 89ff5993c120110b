#include "plugins/wss/native.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/units.h"
#include "plugins/wss/bounds.h"
#include "plugins/wss/marked.h"
#include "plugins/wss/samples.h"

#define SAMPLER "wss-sampler"
#define WINDOWS "windows"
#define FOOTPRINT "footprint"

#define FOOTPRINT_BUDGET 0.5
#define STOP_NS 20e3 /* about what it costs a thread to wait for the sampler */
#define NOTABLE_SHARE 0.1

enum { STDERR_LIMIT = 1 << 20 };

static double fact_number(profrun_job *job, const char *key)
{
	const char *text = job->fact(job, key);
	return text ? strtod(text, NULL) : 0;
}

enum profrun_state native_plan(profrun_job *job)
{
	job->artifact(job, WINDOWS, "wss.windows.jsonl", PROFRUN_REQUIRED);
	job->artifact(job, FOOTPRINT, "wss.footprint.jsonl", 0);
	job->require(job, SAMPLER, "install profrun again");
	job->require(job, WSS_RELEASES_LIBRARY, "install profrun again");
	job->load_only(job);
	job->repeat(job, INT64_MAX / 2);
	if (file_exists("/proc/self/clear_refs") && file_exists("/proc/self/smaps"))
		return PROFRUN_OK;
	job->caveat(job, "tool_unavailable",
		    "this system has no /proc/self/clear_refs: mount /proc on a kernel with "
		    "CONFIG_PROC_PAGE_MONITOR, or use method: exact");
	return PROFRUN_TOOL_MISSING;
}

/* Windows do not add up to a footprint, unless none of them ended before its pass did. */
static bool needs_footprint_execution(profrun_job *job)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_SAMPLES struct samples samples = { 0 };
	return samples_read(&samples, job->path(job, WINDOWS), &error) && samples.window_count &&
	       (samples.last_pass || !job->option(job, "region"));
}

static void add_sampler(profrun_job *job, bool for_footprint, bool trace)
{
	job->arg(job, "%s", job->find(job, SAMPLER));
	job->arg(job, "%s", job->path(job, for_footprint ? FOOTPRINT : WINDOWS));
	job->arg(job, "%" PRId64, for_footprint ? 0 : job->number(job, "window"));
	job->arg(job, "%g", for_footprint ? FOOTPRINT_BUDGET : job->real(job, "overhead"));
	job->arg(job, "%s", job->fact(job, "attach_pid") ? "attach" : trace ? "trace" : "watch");
	job->arg(job, "%s", job->number(job, "huge_pages") ? "huge" : "small");
	const char *load_window = job->fact(job, "load_window_path");
	job->arg(job, "%s", load_window ? load_window : "");
}

enum profrun_state native_attach(profrun_job *job, int pid)
{
	add_sampler(job, false, false);
	job->arg(job, "%d", pid);
	return PROFRUN_OK;
}

enum profrun_state native_wrap(profrun_job *job, const char *const *argv)
{
	bool for_footprint = fact_number(job, "executions") > 0;
	if (for_footprint || !job->number(job, "footprint"))
		job->done(job);
	if (for_footprint && !needs_footprint_execution(job))
		return PROFRUN_OK;
	/* A traced program would not get the rights that it is installed with. */
	bool trace = job->number(job, "ptrace") && !job->fact(job, "setuid_binary");
	add_sampler(job, for_footprint, trace);
	job->args(job, argv);
	marked_preload(job, trace ? WSS_MARKS_LIBRARY : WSS_RELEASES_LIBRARY);
	/* AddressSanitizer's leak check would refuse the tracer. */
	const char *own_options = job->fact(job, "env.ASAN_OPTIONS");
	if (trace)
		job->env(job, "ASAN_OPTIONS", "detect_leaks=0:%s", own_options ? own_options : "");
	return PROFRUN_OK;
}

static void report_stops(profrun_job *job, const json_object *totals)
{
	double stops = json_get_number(totals, "stops"), wall_ns = fact_number(job, "wall_ns");
	if (stops * STOP_NS > fmax(job->real(job, "overhead") * wall_ns, 20 * NS_PER_MS))
		job->caveat(
			job, "overhead_exceeded",
			"the workload waited for the sampler %s times, for marks, ended processes "
			"and memory given back, so it did less in a window than it usually "
			"would; mark a longer region%s",
			units_format(stops, "count").text,
			json_get_bool(totals, "traced") ? ", or set ptrace: no" : "");

	AUTO_TEXT struct text output = { 0 };
	if (json_get_bool(totals, "traced") && job->fact(job, "failed") &&
	    job->fact(job, "stderr_path") &&
	    file_read(job->fact(job, "stderr_path"), STDERR_LIMIT, &output, NULL) &&
	    strstr(text_string(&output), "ptrace"))
		job->caveat(job, "ptrace_conflict",
			    "the workload complained of ptrace, which the sampler uses; set "
			    "ptrace: no");
}

static void report_totals(profrun_job *job, const json_object *totals)
{
	if (!totals) {
		job->caveat(job, "capture_truncated",
			    "the sampler was killed, so the figures stop there; let the workload "
			    "end by itself, or by stop_after");
		return;
	}
	report_stops(job, totals);
	if (json_get_bool(totals, "refused"))
		job->caveat(
			job, "permission_denied",
			"the figures leave out a process whose pages may not be read, because "
			"it is setuid, changed its user or made itself undumpable; run as root");
	if (json_get_int(totals, "stray_ends", 0))
		job->caveat(job, "region_not_begun",
			    "a PROFRUN_REGION_END was ignored, because no region was open; give it "
			    "its PROFRUN_REGION_BEGIN");
}

static void report_gaps(profrun_job *job, const struct wss_summary *summary,
			const struct samples *samples)
{
	double covered = summary->window * (double)samples->window_count;
	double length = json_get_number(samples->totals, "region_ns");
	/* The last window of a pass is cut short, and reading takes a moment: neither is a gap. */
	if (samples->window_count && covered + summary->window < (1 - NOTABLE_SHARE) * length)
		job->caveat(job, "peak_is_lower_bound",
			    "whole windows cover %s of the time, so the peak may be higher; "
			    "raise `overhead` to shorten the gaps between them",
			    units_format(covered / length, "ratio").text);
}

/* Gives the execution that it came from, which may have been read into `second`; or NULL. */
static const struct samples *take_footprint(profrun_job *job, struct wss_summary *summary,
					    const struct samples *windows, struct samples *second)
{
	AUTO_ERROR struct error error = { 0 };
	const struct samples *samples = windows;
	if (windows->window_count) {
		if (!job->number(job, "footprint") || job->fact(job, "attach_pid"))
			return NULL;
		samples = second;
		if (fact_number(job, "executions") < 2 || job->fact(job, "failed") ||
		    !samples_read(second, job->path(job, FOOTPRINT), &error) ||
		    !second->pass_count || !second->last_pass != !windows->last_pass) {
			job->caveat(job, "footprint_missing",
				    "the footprint needs a second, sound execution; make the "
				    "workload succeed twice in a row, or set footprint: no");
			return NULL;
		}
		double most = windows->largest.bytes[WSS_ANON],
		       all = second->largest.bytes[WSS_ANON];
		if (all < most / 2 && wss_is_notable(most - all, all)) {
			job->caveat(
				job, "footprint_missing",
				"the second execution, for the footprint, touched less in all "
				"than the first did in one window; undo the first one's work in "
				"`reset`, or set footprint: no");
			return NULL;
		}
	}
	summary->footprint = samples->largest;
	wss_sample_raise(&summary->footprint, &windows->largest);
	int64_t passes = json_get_int(samples->totals, "passes", 0);
	if ((int64_t)samples->pass_count < passes)
		job->caveat(
			job, "passes_skipped",
			"the footprint is the largest of %zu of the %" PRId64 " passes, since "
			"reading each would take too long; put the marks around the whole loop, "
			"or use method: exact",
			samples->pass_count, passes);
	return samples;
}

static void describe_method(profrun_job *job, struct wss_summary *summary,
			    const struct samples *samples)
{
	pairs_set(&summary->method, "method", "native; file and code pages are approximate");
	AUTO_FREE char *window =
		xasprintf("%s, %zu time%s", units_format(summary->window, "ns").text,
			  samples->window_count, samples->window_count == 1 ? "" : "s");
	pairs_set(&summary->method, "window", window);
	if (samples->totals)
		pairs_set(&summary->method, "huge pages",
			  json_get_bool(samples->totals, "thp_disabled") ? "turned off"
									 : "left on");
	AUTO_FREE char *processes = xasprintf(
		"up to %" PRId64 "; a page that they share counts once", samples->most_processes);
	if (samples->most_processes > 1)
		pairs_set(&summary->method, "processes", processes);
}

static enum profrun_state refuse_empty(profrun_job *job, const struct samples *samples)
{
	bool was_refused = json_get_bool(samples->totals, "refused");
	job->caveat(job, was_refused ? "permission_denied" : "no_samples", "%s",
		    was_refused ? "the workload's pages may not be read, because it is setuid, "
				  "changed its user or made itself undumpable; run as root"
				: "the workload did not start, or ended before its pages could be "
				  "read; check that it runs, and set ptrace: yes");
	return was_refused ? PROFRUN_TOOL_FAILED : PROFRUN_EVIDENCE_INVALID;
}

enum profrun_state native_summarize(profrun_job *job)
{
	job->tool(job, SAMPLER, PACKAGE_VERSION);
	AUTO_ERROR struct error error = { 0 };
	AUTO_SAMPLES struct samples samples = { 0 };
	if (!samples_read(&samples, job->path(job, WINDOWS), &error)) {
		job->caveat(job, "capture_unreadable", "%s; check that the disk has room",
			    error.message);
		return PROFRUN_TOOL_FAILED;
	}
	if (!samples.window_count && !samples.pass_count)
		return refuse_empty(job, &samples);

	AUTO_WSS_SUMMARY struct wss_summary summary =
		wss_summary_new("ns", (double)job->number(job, "window"));
	summary.count = samples.window_count ? samples.window_count : samples.pass_count;
	summary.samples = samples.window_count ? STEAL(samples.windows) : STEAL(samples.passes);
	summary.cut_short = samples.largest;
	describe_method(job, &summary, &samples);
	enum profrun_state state = marked_report(
		job, &summary, json_get_int(samples.totals, "passes", samples.last_pass),
		json_get_int(samples.totals, "open_marks", 0));
	if (state != PROFRUN_OK)
		return state;
	if (!samples.window_count)
		marked_report_short(job, "window");
	AUTO_SAMPLES struct samples second = { 0 };
	const struct samples *footprint = take_footprint(job, &summary, &samples, &second);
	report_totals(job, samples.totals);
	bounds_report(job, &summary, &samples, footprint);
	report_gaps(job, &summary, &samples);
	wss_summary_publish(job, &summary);
	return wss_summary_write_dfatool(job, &summary);
}
