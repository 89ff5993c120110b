/* The perf lane: CPU stacks, sampled by perf events or, where those are denied, by CPU timers. */
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/inject/preloading.h"
#include "lib/perfevent/denial.h"
#include "lib/perfevent/event.h"
#include "lib/perfevent/repeats.h"
#include "lib/sampler/rate.h"
#include "lib/sampler/timer/channel.h"
#include "lib/symbol/elf_file.h"
#include "lib/symbol/module_store.h"
#include "plugins/perf/import/import.h"
#include "plugins/perf/lane/summary.h"

#define SAMPLER "profrun-sampler"
#define REINSTALL "Install profrun again"

/* The timer library reads /proc and makes system calls from inside the program, which a sandbox
 * may forbid. A sanitizer must be loaded first, and holds signals back. io_uring's threads get no
 * timer. What a Go program calls cannot be seen here. */
static bool may_defeat_timers(const char *program)
{
	static const char *const calls[] = { "chroot",	   "pivot_root", "unshare",    "setns",
					     "*landlock*", "*san_init*", "io_uring_*", NULL };
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	return !elf_file_open(&file, program) || elf_file_is_go(&file) ||
	       elf_file_imports(&file, calls);
}

/* Any perf event adds to each context switch, which takes several percent from a server that
 * switches at every request. Timers do not, and they miss nothing of one dynamic process. */
static bool timers_suit_server(profrun_job *job)
{
	const char *switches = job->fact(job, "plain.switches_per_s");
	const char *program = job->fact(job, "program");
	struct event event;
	return job->fact(job, "load") && job->number(job, "adaptive") && switches &&
	       strtoll(switches, NULL, 10) > MANY_SWITCHES_PER_S &&
	       !job->fact(job, "plain.several_processes") && !job->fact(job, "plain.seccomp") &&
	       !job->fact(job, "setuid_binary") && program && !job->inspect(job, program) &&
	       !may_defeat_timers(program) && event_find(job->option(job, "event"), &event, NULL) &&
	       event_is_clock(&event);
}

static bool uses_timer(profrun_job *job)
{
	const char *method = job->option(job, "method");
	return key_equal(method, "timer") ||
	       (key_equal(method, "auto") &&
		(perfevent_probe(NULL) < 0 || timers_suit_server(job)));
}

static enum profrun_state choose_timer_for_server(profrun_job *job)
{
	job->require(job, TIMER_LIBRARY, REINSTALL);
	job->caveat(
		job, "frequent_switches",
		"The server switches threads so often that perf events would slow it down. So it "
		"was sampled by CPU timers: time in the kernel goes to the call that caused it, "
		"and off-CPU time is left out. Set the option `method` to events to see the "
		"kernel's functions, or `adaptive` to no to have off-CPU time too.");
	return PROFRUN_OK;
}

static enum profrun_state check_timer(profrun_job *job, const struct event *event)
{
	bool is_chosen = key_equal(job->option(job, "method"), "timer");
	AUTO_FREE char *why =
		is_chosen ? xstrdup("The option `method` is timer; set it to auto.")
			  : perfevent_explain(perfevent_probe(NULL), perfevent_policy());
	const char *kind = is_chosen ? "tool_unavailable" : "permission_denied";
	if (job->fact(job, "attach_pid")) {
		job->caveat(job, kind,
			    "Only perf events can sample a process that is already running. %s",
			    why);
		return is_chosen ? PROFRUN_BAD_OPTION : PROFRUN_TOOL_MISSING;
	}
	if (!event_is_clock(event)) {
		job->caveat(job, kind, "Only perf events can sample %s. %s", event->name, why);
		return is_chosen ? PROFRUN_BAD_OPTION : PROFRUN_TOOL_MISSING;
	}
	if (job->fact(job, "static_binary") || job->fact(job, "setuid_binary")) {
		job->caveat(job, kind,
			    "A static or setuid program cannot load the timer library. %s", why);
		return PROFRUN_TOOL_MISSING;
	}
	if (preloading_is_refused(job, "sample it with perf events"))
		return PROFRUN_TOOL_MISSING;
	job->require(job, TIMER_LIBRARY, REINSTALL);
	if (!is_chosen)
		job->caveat(job, "timer_fallback",
			    "Samples come from CPU timers in the workload, at no more than the "
			    "kernel's tick rate, and off-CPU time is not measured. %s",
			    why);
	return PROFRUN_OK;
}

static enum profrun_state check_events(profrun_job *job, const struct event *event)
{
	struct perf_event_attr attr = perfevent_attr(event->type, event->config);
	attr.exclude_kernel = !event_needs_kernel(event);
	attr.sample_period = NS_PER_MS;
	int failure = perfevent_probe(&attr);
	if (!failure)
		return PROFRUN_OK;
	AUTO_FREE char *why = perfevent_explain(failure, perfevent_policy());
	if (event_needs_kernel(event) && perfevent_probe(NULL) == 0)
		job->caveat(
			job, "permission_denied",
			"Only the kernel sees %s, and this user may not sample it. Run as root, "
			"or set kernel.perf_event_paranoid to 1.",
			event->name);
	else
		job->caveat(job,
			    perfevent_is_denial(failure) ? "permission_denied" : "tool_unavailable",
			    "Cannot sample %s. %s", event->name, why);
	return PROFRUN_TOOL_MISSING;
}

static bool read_event(profrun_job *job, struct event *event)
{
	AUTO_ERROR struct error error = { 0 };
	int64_t period = job->number(job, "period");
	if (event_find(job->option(job, "event"), event, &error)) {
		if (event_is_clock(event) && period)
			error_format(&error, "a clock has no `period`; set `frequency`");
		else if (event_needs_kernel(event) && !job->number(job, "kernel"))
			error_format(&error, "%s happen only in the kernel; set `kernel` to yes",
				     event->name);
	}
	if (error.message)
		job->caveat(job, "bad_option", "%s", error.message);
	return !error.message;
}

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "capture", "perf.capture.jsonl.gz", PROFRUN_REQUIRED | PROFRUN_INPUT);
	job->artifact(job, MODULE_STORE_ARTIFACT, "perf.modules/", 0);
	if (job->fact(job, "offline"))
		return PROFRUN_OK;
	job->artifact(job, "tally", "perf.tally", PROFRUN_TEMPORARY);
	job->artifact(job, "kernel_map", "perf.kernel-map", PROFRUN_TEMPORARY);
	struct event event;
	if (!read_event(job, &event))
		return PROFRUN_BAD_OPTION;
	job->load_only(job);
	job->require(job, SAMPLER, REINSTALL);
	if (job->number(job, "min_samples"))
		job->repeat(job, job->number(job, "max_time"));
	if (!uses_timer(job))
		return check_events(job, &event);
	bool has_choice =
		key_equal(job->option(job, "method"), "auto") && perfevent_probe(NULL) == 0;
	return has_choice ? choose_timer_for_server(job) : check_timer(job, &event);
}

static int64_t samples_so_far(profrun_job *job)
{
	AUTO_TEXT struct text tally = { 0 };
	file_read(job->path(job, "tally"), 64, &tally, NULL);
	return strtoll(text_string(&tally), NULL, 10);
}

/* Steps of the golden ratio spread any number of executions evenly over the period. */
static int64_t phase_ns(profrun_job *job, int64_t execution)
{
	uint64_t fraction = (uint32_t)(execution * UINT64_C(0x9e3779b9));
	return fraction * (NS_PER_S / job->number(job, "frequency")) >> 32;
}

static bool add_sampler(profrun_job *job, int64_t execution)
{
	struct event event;
	if (!read_event(job, &event))
		return false;
	job->arg(job, "%s", job->find(job, SAMPLER));
	job->arg(job, "--capture=%s", job->path(job, "capture"));
	job->arg(job, "--tally=%s", job->path(job, "tally"));
	job->arg(job, "--modules=%s", job->path(job, MODULE_STORE_ARTIFACT));
	job->arg(job, "--kernel-map=%s", job->path(job, "kernel_map"));
	if (job->fact(job, "load_window_path"))
		job->arg(job, "--load-window=%s", job->fact(job, "load_window_path"));
	job->arg(job, "--event=%s", event.name);
	job->arg(job, "--frequency=%" PRId64, job->number(job, "frequency"));
	job->arg(job, "--stack-bytes=%" PRId64, job->number(job, "stack_size"));
	if (job->number(job, "period"))
		job->arg(job, "--period=%" PRId64, job->number(job, "period"));
	if (uses_timer(job)) {
		job->arg(job, "--timer");
		job->preload(job, job->find(job, TIMER_LIBRARY));
	} else if (execution && event_is_clock(&event)) {
		job->arg(job, "--phase-ns=%" PRId64, phase_ns(job, execution));
	}
	if (job->number(job, "kernel"))
		job->arg(job, "--kernel");
	if (job->number(job, "off_cpu"))
		job->arg(job, "--switches");
	if (job->number(job, "adaptive"))
		job->arg(job, "--adapt");
	return true;
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	const char *executions = job->fact(job, "executions");
	int64_t execution = executions ? strtoll(executions, NULL, 10) : 0;
	if (execution && samples_so_far(job) >= job->number(job, "min_samples")) {
		job->done(job);
		return PROFRUN_OK;
	}
	if (!add_sampler(job, execution))
		return PROFRUN_BAD_OPTION;
	job->arg(job, "--");
	job->args(job, argv);
	return PROFRUN_OK;
}

static enum profrun_state attach_argv(profrun_job *job, int pid)
{
	if (!add_sampler(job, 0))
		return PROFRUN_BAD_OPTION;
	job->arg(job, "--attach=%d", pid);
	return PROFRUN_OK;
}

static enum profrun_state load_capture(profrun_job *job, struct capture *capture)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_STRLIST struct strlist others = { 0 };
	const char *path = job->path(job, "capture");
	bool is_recording = import_is_recording(path);
	if (is_recording && !job->find(job, "perf")) {
		job->caveat(job, "tool_unavailable",
			    "Reading a recording of `perf record` takes perf itself. Install the "
			    "package linux-perf, or perf.");
		return PROFRUN_TOOL_MISSING;
	}
	if (is_recording ? !import_recording(capture, path, job->find(job, "perf"),
					     job->option(job, "event"), &others, &error)
			 : !capture_read(capture, path, &error)) {
		job->caveat(job, "capture_unreadable", "%s", error.message);
		return PROFRUN_TOOL_FAILED;
	}
	AUTO_FREE char *names = strlist_join(&others, ", ");
	if (others.count)
		job->caveat(
			job, "other_events",
			"Only the samples of %s were read, and not those of %s. Choose with the "
			"option `event`.",
			capture->executions[0].event, names);
	return PROFRUN_OK;
}

static const char *tool_name(const struct capture_execution *execution)
{
	if (execution->imported)
		return "perf";
	return execution->timer ? "cpu-timer" : "perf_event_open";
}

/* A cold file cache gives the first execution more time in the kernel, for the same work. */
static void drop_unlike_repeats(profrun_job *job, struct capture *capture)
{
	double user_ns = 0;
	for (size_t i = 0; i < capture->count; i++)
		user_ns += capture->executions[i].user_ns;
	if (repeats_skip_work(job, capture->executions[0].user_ns, user_ns, capture->count))
		while (capture->count > 1)
			capture_execution_free(&capture->executions[--capture->count]);
}

static enum profrun_state summarize(profrun_job *job)
{
	CLEANUP(capture_free) struct capture capture = { 0 };
	enum profrun_state state = load_capture(job, &capture);
	if (state != PROFRUN_OK)
		return state;
	for (size_t i = 0; i < capture.count; i++) {
		if (capture.executions[i].failure) {
			job->caveat(job, "sampler_failed", "%s", capture.executions[i].failure);
			return PROFRUN_TOOL_FAILED;
		}
	}
	job->tool(job, tool_name(&capture.executions[0]), NULL);
	drop_unlike_repeats(job, &capture);
	struct summary summary;
	summary_start(&summary, job, &capture);
	if (!summary_write_totals(&summary))
		return PROFRUN_EVIDENCE_INVALID;
	CLEANUP(threads_free) struct threads threads = threads_merge(&capture);
	summary_write_stacks(&summary, &threads);
	summary_write_threads(&summary, &threads);
	return PROFRUN_OK;
}

static const struct profrun_option options[] = {
	{ "frequency", PROFRUN_INT, "999", "samples for each second of CPU time", "1..100000" },
	{ "adaptive", PROFRUN_BOOL, "yes",
	  "sample faster while tasks are short, and slower if they switch very often" },
	{ "event", PROFRUN_STRING, "task-clock", "what to sample, as `perf list` names it" },
	{ "period", PROFRUN_INT, NULL, "for an event that is no clock: sample every Nth", "1.." },
	{ "stack_size", PROFRUN_SIZE, "32KiB", "how much of the stack each sample copies",
	  "256..65536" },
	{ "min_samples", PROFRUN_INT, "500", "repeat the workload until there are this many",
	  "0.." },
	{ "max_time", PROFRUN_DURATION, "2s", "start no repeat after this long" },
	{ "method", PROFRUN_CHOICE, "auto",
	  "auto takes timers where perf events are denied, or would slow a server",
	  "auto|events|timer" },
	{ "kernel", PROFRUN_BOOL, "yes", "sample time in the kernel too, where that is allowed" },
	{ "off_cpu", PROFRUN_BOOL, "yes",
	  "record context switches, for each thread's waiting time" },
	{ "top", PROFRUN_INT, "30", "the most rows in each table", "1.." },
	{ NULL },
};

static const struct profrun_column metrics[] = {
	{ "cpu_ns", "ns", PROFRUN_LOWER },
	{ "samples", "count" },
	{ "lost_samples", "count" },
	{ "truncated_stacks", "count" },
	{ "executions", "count" },
	{ "unsampled_ns", "ns" },
	{ "unsampled_kernel_ns", "ns" },
	{ "off_cpu_ns", "ns" },
	{ "blocked_ns", "ns" },
	{ "preempted_ns", "ns" },
	EVENT_METRICS,
	{ NULL },
};

PROFRUN_LANE(.name = "perf", .version = PACKAGE_VERSION,
	     .summary = "CPU time by stack, function, line and thread, from samples",
	     .options = options, .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize,
	     .metrics = metrics, .explains = PROFRUN_EXPLAINS_CPU, .attachArgv = attach_argv);
