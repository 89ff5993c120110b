/* The figures of the whole capture, and every limit on them. */
#include <inttypes.h>
#include <math.h>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "plugins/perf/lane/summary.h"

/* The shares from which a gap in the evidence gets a caveat. */
#define SHARE_OF_SAMPLES_THAT_MATTERS 0.01
#define SHARE_GUESSED_THAT_MATTERS 0.05
#define SHARE_OF_TIME_THAT_MATTERS 0.1

enum { FEW_SAMPLES = 100 };

/* Of all executions. */
struct gaps {
	int64_t lost_samples, lost_records, throttles;
	int64_t by_end[STACK_END_COUNT], guessed, unnamed_jit, cut_in_jit; /* samples */
	double squared_weights;
	int64_t cpu_ns, unsampled_kernel_ns, blocked_ns, preempted_ns;
	int64_t ended_tasks, first_periods_ns;
	bool switched_often;
};

/* The share of the profile that would move if each sample counted the same. */
static double share_moved_by_counting(const struct summary *summary)
{
	double moved = 0;
	for (size_t i = 0; i < summary->capture->count; i++) {
		const struct capture_execution *execution = &summary->capture->executions[i];
		for (size_t j = 0; j < execution->stack_count; j++)
			moved += fabs((double)execution->stacks[j].samples / summary->samples -
				      (double)execution->stacks[j].weight / summary->weight);
	}
	return moved / 2;
}

void summary_start(struct summary *summary, profrun_job *job, const struct capture *capture)
{
	*summary = (struct summary){
		.job = job, .capture = capture, .executions = capture->count, .has_switches = true
	};
	event_find(capture->executions[0].event, &summary->event, NULL);
	summary->value =
		event_is_clock(&summary->event)
			? (struct profrun_column){ "cpu_ns", "ns", PROFRUN_LOWER }
			: (struct profrun_column){ summary->event.metric, "count", PROFRUN_LOWER };
	for (size_t i = 0; i < capture->count; i++) {
		const struct capture_execution *execution = &capture->executions[i];
		summary->has_switches &= execution->switches;
		for (size_t j = 0; j < execution->stack_count; j++) {
			summary->samples += execution->stacks[j].samples;
			summary->weight += execution->stacks[j].weight;
		}
	}
	summary->has_uneven_weights =
		summary->samples && summary->weight &&
		share_moved_by_counting(summary) > SHARE_OF_SAMPLES_THAT_MATTERS;
}

static void add_gaps(struct gaps *gaps, const struct capture_execution *execution)
{
	gaps->lost_samples += execution->lost_samples;
	gaps->lost_records += execution->lost_records;
	gaps->throttles += execution->throttles;
	gaps->ended_tasks += execution->ended_tasks;
	gaps->first_periods_ns += execution->first_periods_ns;
	gaps->switched_often |= execution->switched_often;
	gaps->cpu_ns += execution->user_ns + execution->system_ns;
	gaps->unsampled_kernel_ns += execution->kernel ? 0 : execution->system_ns;
	for (size_t i = 0; i < execution->thread_count; i++) {
		gaps->blocked_ns += execution->threads[i].blocked_ns;
		gaps->preempted_ns += execution->threads[i].preempted_ns;
	}
	for (size_t i = 0; i < execution->stack_count; i++) {
		const struct capture_stack *stack = &execution->stacks[i];
		const struct capture_site *leaf = &execution->sites[stack->sites[0]];
		const struct capture_site *last = &execution->sites[stack->sites[stack->depth - 1]];
		if (stack->end == STACK_NO_RULE &&
		    str_equal(execution->modules[last->module].path, MODULE_JIT))
			gaps->cut_in_jit += stack->samples;
		else
			gaps->by_end[stack->end] += stack->samples;
		if (stack->samples)
			gaps->squared_weights +=
				(double)stack->weight * stack->weight / stack->samples;
		gaps->guessed += stack->guessed ? stack->samples : 0;
		if (!leaf->function && str_equal(execution->modules[leaf->module].path, MODULE_JIT))
			gaps->unnamed_jit += stack->samples;
	}
}

static bool matters(const struct summary *summary, int64_t samples)
{
	return samples > 1 && samples >= SHARE_OF_SAMPLES_THAT_MATTERS * summary->samples;
}

static struct human share(double part, double whole)
{
	return units_format(part / whole, "ratio");
}

static void explain_cut_stacks(const struct summary *summary, const struct gaps *gaps)
{
	profrun_job *job = summary->job;
	int64_t copied = summary->capture->executions[0].stack_bytes;
	int64_t cut = summary->samples - gaps->by_end[STACK_ROOT];
	if (!matters(summary, cut))
		return;
	AUTO_TEXT struct text causes = { 0 };
	if (gaps->by_end[STACK_TOO_DEEP])
		text_addf(&causes, " %" PRId64 " were deeper than the %s that a sample copies: %s.",
			  gaps->by_end[STACK_TOO_DEEP], units_format(copied, "bytes").text,
			  copied < STACK_BYTES_LIMIT ? "raise the option `stack_size`, up to 64KiB"
						     : "that is the limit, so rely on self time");
	if (gaps->by_end[STACK_UNREADABLE])
		text_addf(&causes,
			  " %" PRId64 " ended at a page of the stack that was not in memory, as in "
			  "a large, unused buffer: the `method` timer reads past those.",
			  gaps->by_end[STACK_UNREADABLE]);
	if (gaps->by_end[STACK_ALTERNATE])
		text_addf(&causes,
			  " %" PRId64 " were in a signal handler on an alternate stack: install it "
			  "without SA_ONSTACK.",
			  gaps->by_end[STACK_ALTERNATE]);
	if (gaps->cut_in_jit)
		text_addf(&causes,
			  " %" PRId64 " ended in generated code: have the runtime keep frame "
			  "pointers, as java does with -XX:+PreserveFramePointer.",
			  gaps->cut_in_jit);
	if (gaps->by_end[STACK_GO_RUNTIME])
		text_addf(&causes,
			  " %" PRId64 " were on a stack of Go's runtime, as for garbage collection "
			  "or cgo, from which the goroutine is out of reach: rely on self time "
			  "there.",
			  gaps->by_end[STACK_GO_RUNTIME]);
	if (gaps->by_end[STACK_NO_RULE])
		text_addf(&causes,
			  " %" PRId64
			  " ended at the start of a coroutine, or in code whose unwind table is "
			  "missing or wrong: build it with -fasynchronous-unwind-tables, and give "
			  "assembly its .cfi directives.",
			  gaps->by_end[STACK_NO_RULE]);
	job->caveat(job, "truncated_stacks",
		    "%s of the stacks lack their outer callers, whose total time is too low.%s",
		    share(cut, summary->samples).text, causes.data);
}

static void explain_stacks(const struct summary *summary, const struct gaps *gaps)
{
	profrun_job *job = summary->job;
	explain_cut_stacks(summary, gaps);
	if (gaps->guessed > SHARE_GUESSED_THAT_MATTERS * summary->samples)
		job->caveat(job, "guessed_callers",
			    "%s of the stacks pass through code with no unwind table, and were "
			    "followed by frame pointers; a function that keeps none hides its "
			    "caller. Build C and C++ with -fasynchronous-unwind-tables, link Go "
			    "without -s and -w, or run java with -XX:+PreserveFramePointer.",
			    share(gaps->guessed, summary->samples).text);
	if (matters(summary, gaps->unnamed_jit))
		job->caveat(
			job, "unnamed_jit_code",
			"%s of the samples are in generated code with no name. Have the runtime "
			"write /tmp/perf-PID.map: node --perf-basic-prof, java "
			"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or "
			"DOTNET_PerfMapEnabled=1. An address that the map gives to several "
			"functions stays unnamed.",
			share(gaps->unnamed_jit, summary->samples).text);
}

/* An attached process cannot be repeated, given another input, or sampled by timers. */
static const char *remedy(const struct summary *summary, const char *usual, const char *attached)
{
	return summary->job->fact(summary->job, "attach_pid") ? attached : usual;
}

static void explain_losses(const struct summary *summary, const struct gaps *gaps)
{
	profrun_job *job = summary->job;
	const struct capture_execution *first = &summary->capture->executions[0];
	if (matters(summary, gaps->lost_samples))
		job->caveat(job, "lost_samples",
			    "%s of the samples were lost because a buffer of %s was full, and the "
			    "figures are too low by as much. Lower the option `frequency` or "
			    "`stack_size`%s.",
			    share(gaps->lost_samples, gaps->lost_samples + summary->samples).text,
			    units_format(first->buffer_bytes, "bytes").text,
			    first->timer ? "" : ", or raise `ulimit -l`");
	if (gaps->lost_records)
		job->caveat(job, "lost_records",
			    "%" PRId64 " records of mappings, threads and switches were lost, so "
			    "off-CPU time is left out and some frames may be unknown or misnamed. "
			    "Raise `ulimit -l`, or lower the option `stack_size`.",
			    gaps->lost_records);
	if (gaps->switched_often)
		job->caveat(job, "frequent_switches",
			    "The workload switches threads so often that perf events slow it down. "
			    "So it was sampled at a tenth of the `frequency`, and off-CPU time is "
			    "left out. Set the option %s to no to have both.",
			    remedy(summary, "`method` to timer to disturb it less, or `adaptive`",
				   "`adaptive`"));
	if (gaps->throttles)
		job->caveat(job, "sampling_throttled",
			    "The kernel paused sampling %" PRId64 " times, so the figures are too "
			    "low. Lower the option `frequency`.",
			    gaps->throttles);
}

/* True if it did. */
static bool explain_short_tasks(const struct summary *summary, const struct gaps *gaps)
{
	profrun_job *job = summary->job;
	double all_ns = fmax(gaps->cpu_ns, summary->weight);
	if (!gaps->ended_tasks || gaps->first_periods_ns <= SHARE_OF_TIME_THAT_MATTERS * all_ns)
		return false;
	job->caveat(job, "short_tasks",
		    "%.0f threads and processes ended in an execution, and each is first sampled "
		    "about %s in. What they do before that, up to %s of the CPU time, is credited "
		    "to their later code or to none. Raise the option `frequency`.",
		    gaps->ended_tasks / summary->executions,
		    units_format((double)gaps->first_periods_ns / gaps->ended_tasks, "ns").text,
		    share(fmin(gaps->first_periods_ns, all_ns), all_ns).text);
	return true;
}

static void write_unsampled_time(const struct summary *summary, const struct gaps *gaps)
{
	profrun_job *job = summary->job;
	double unsampled = fmax(0, gaps->cpu_ns - summary->weight);
	double kernel = gaps->unsampled_kernel_ns;
	double per_sample = (double)summary->weight / summary->samples;
	double that_matters = SHARE_OF_TIME_THAT_MATTERS * gaps->cpu_ns;
	job->metric(job, "unsampled_ns", unsampled / summary->executions, "ns", PROFRUN_NEUTRAL);
	job->metric(job, "unsampled_kernel_ns", kernel / summary->executions, "ns",
		    PROFRUN_NEUTRAL);
	if (kernel > that_matters)
		job->caveat(
			job, "kernel_time_unsampled",
			"%s of the CPU time (%s an execution) was spent in the kernel and is not "
			"in the profile. To see which calls cause it, run as root with the "
			"option `kernel` on%s.",
			share(kernel, gaps->cpu_ns).text,
			units_format(kernel / summary->executions, "ns").text,
			remedy(summary, ", or set the option `method` to timer", ""));
	double unexplained = unsampled - kernel - gaps->lost_samples * per_sample;
	/* The kernel only estimates its share, from its ticks. */
	if (kernel > 0)
		that_matters *= 2;
	if (!explain_short_tasks(summary, gaps) && unexplained > that_matters &&
	    unexplained > 3 * sqrt(summary->samples) * per_sample)
		job->caveat(
			job, "time_unsampled", "%s of the CPU time gave no samples. %s",
			share(unexplained, gaps->cpu_ns).text,
			summary->capture->executions[0].timer
				? "Timers miss a program's start-up; static, setuid and musl "
				  "programs; and code that resets or blocks their signal where no "
				  "wrapper can prevent it. Sample with perf events, or use a "
				  "larger input."
			: gaps->switched_often
				? remedy(summary,
					 "The event's clock stands still during each context "
					 "switch, of which there are very many. Set the option "
					 "`method` to timer, which charges that time to the calls "
					 "that wait.",
					 "The event's clock stands still during each context "
					 "switch, of which there are very many. To see that time, "
					 "let profrun start the server, with a `load`.")
				: "Setuid programs are missed, as is the end of each process, "
				  "where the kernel frees its memory. Profile a copy that is not "
				  "setuid, or use a larger input.");
}

static void explain_recording(const struct summary *summary, const struct gaps *gaps)
{
	profrun_job *job = summary->job;
	int64_t cut = summary->samples - gaps->by_end[STACK_ROOT];
	if (matters(summary, gaps->lost_samples))
		job->caveat(job, "lost_samples",
			    "%s of the samples were lost, and the figures are too low by as much. "
			    "Record with a lower -F or a larger -m.",
			    share(gaps->lost_samples, gaps->lost_samples + summary->samples).text);
	if (matters(summary, cut))
		job->caveat(job, "truncated_stacks",
			    "%s of the stacks lack their outer callers, whose total time is too "
			    "low. Record with `--call-graph dwarf,32768`.",
			    share(cut, summary->samples).text);
	if (gaps->guessed > SHARE_GUESSED_THAT_MATTERS * summary->samples)
		job->caveat(job, "guessed_callers",
			    "The stacks were followed by frame pointers, and a function that keeps "
			    "none hides its caller. Record with `--call-graph dwarf,32768`.");
	if (!summary->capture->executions[0].kernel)
		job->caveat(job, "user_mode_only",
			    "Only user mode was recorded. To include the kernel, record as root.");
}

static void explain_sampling(const struct summary *summary, const struct gaps *gaps)
{
	profrun_job *job = summary->job;
	explain_stacks(summary, gaps);
	if (event_is_clock(&summary->event))
		write_unsampled_time(summary, gaps);
	else if (!summary->capture->executions[0].kernel && job->number(job, "kernel"))
		job->caveat(
			job, "user_mode_only",
			"Only %s in user mode were sampled. To include the kernel's, run as root.",
			summary->event.name);
}

static void write_metrics(const struct summary *summary, const struct gaps *gaps)
{
	profrun_job *job = summary->job;
	const struct profrun_column *value = &summary->value;
	job->metric(job, "samples", summary->samples, "count", PROFRUN_NEUTRAL);
	job->metric(job, "lost_samples", gaps->lost_samples, "count", PROFRUN_NEUTRAL);
	job->metric(job, "truncated_stacks", summary->samples - gaps->by_end[STACK_ROOT], "count",
		    PROFRUN_NEUTRAL);
	job->metric(job, "executions", summary->executions, "count", PROFRUN_NEUTRAL);
	job->metric(job, value->name, summary->weight / summary->executions, value->unit,
		    value->better);
	job->headline(job, "samples");
	if (summary->executions > 1)
		job->headline(job, "executions");
	job->headline(job, value->name);
	if (!summary->has_switches)
		return;
	job->metric(job, "off_cpu_ns",
		    (gaps->blocked_ns + gaps->preempted_ns) / summary->executions, "ns",
		    PROFRUN_NEUTRAL);
	job->metric(job, "blocked_ns", gaps->blocked_ns / summary->executions, "ns",
		    PROFRUN_NEUTRAL);
	job->metric(job, "preempted_ns", gaps->preempted_ns / summary->executions, "ns",
		    PROFRUN_NEUTRAL);
}

static const char *more_samples(const struct summary *summary)
{
	const struct capture_execution *first = &summary->capture->executions[0];
	if (first->imported)
		return "Record for longer, or with a higher -F.";
	if (first->timer) /* which fire no faster than the kernel's tick */
		return "Use a larger input, or raise the option `min_samples` or `max_time`.";
	return remedy(
		summary,
		"Use a larger input, or raise the option `frequency`, `min_samples` or `max_time`.",
		"Attach for longer, or raise the option `frequency`.");
}

bool summary_write_totals(const struct summary *summary)
{
	profrun_job *job = summary->job;
	struct gaps gaps = { 0 };
	for (size_t i = 0; i < summary->capture->count; i++)
		add_gaps(&gaps, &summary->capture->executions[i]);
	if (summary->capture->cut)
		job->caveat(job, "capture_truncated",
			    "The capture ends inside an execution, which is left out. Check for a "
			    "full disk or an unfinished copy.");
	bool imported = summary->capture->executions[0].imported;
	if (!imported)
		explain_losses(summary, &gaps);
	if (!summary->samples || !summary->weight) {
		job->caveat(job, "no_samples", "No sample of %s was taken, in %s of CPU time. %s",
			    summary->event.name, units_format(gaps.cpu_ns, "ns").text,
			    remedy(summary,
				   "Use a larger input, or raise the option `frequency` or "
				   "`min_samples`.",
				   "Attach while it has work to do."));
		return false;
	}
	write_metrics(summary, &gaps);
	(imported ? explain_recording : explain_sampling)(summary, &gaps);
	/* Samples of unequal weight tell only as much as this many equal ones. */
	double effective = round((double)summary->weight * summary->weight / gaps.squared_weights);
	if (effective < FEW_SAMPLES)
		job->caveat(job, "few_samples",
			    "With only %" PRId64 " samples, a share may be off by %.0f points. %s",
			    summary->samples, 98 / sqrt(effective), more_samples(summary));
	return true;
}
