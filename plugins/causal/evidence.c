#include "plugins/causal/evidence.h"

#include <math.h>

#include "lib/base/clock.h"
#include "lib/base/list.h"
#include "lib/base/text.h"
#include "lib/perfevent/denial.h"
#include "lib/perfevent/event.h"

#define TELLING_SAMPLES 2000 /* a second of CPU time */
#define NOTABLE_SHARE 0.15
#define LARGE_SHARE 0.3
#define NOTABLE_GAP 0.1 /* of the samples: it can hide 5 points of a gain at 50% */
#define NOTABLE_ERROR 0.1
#define CLEAR_PLACEBO 0.02
#define NOTABLE_HANDOVERS 0.7 /* for each sample */

static double line_samples(profrun_job *job, const struct causal_profile *profile)
{
	const char *line = job->option(job, "location");
	double samples = 0;
	for (size_t i = 0; i < profile->location_count; i++)
		if (!line || causal_name_matches(profile->locations[i].name, line))
			samples += profile->locations[i].samples;
	return samples;
}

bool causal_is_hopeless(profrun_job *job, const struct causal_profile *profile)
{
	return profile->totals[CAUSAL_PROCESSES] == 0 ||
	       (job->fact(job, "load") && profile->totals[CAUSAL_POINTS] == 0) ||
	       (profile->totals[CAUSAL_SAMPLES] >= TELLING_SAMPLES &&
		line_samples(job, profile) == 0);
}

static const char *why_not_loaded(profrun_job *job)
{
	if (job->fact(job, "static_binary"))
		return "static_binary";
	return job->fact(job, "setuid_binary") ? "setuid_binary" : "runtime_not_loaded";
}

/* True if it found a reason, as in the functions below. */
static bool explain_missing_samples(profrun_job *job, const struct causal_profile *profile)
{
	const double *totals = profile->totals;
	if (totals[CAUSAL_PROCESSES] == 0)
		job->caveat(job, why_not_loaded(job),
			    "the program did not load the causal runtime. It must be linked "
			    "dynamically, not be setuid, and keep LD_PRELOAD and PROFRUN_* in "
			    "its environment. For one that cannot, such as a Go program, use the "
			    "perf lane.");
	else if (line_samples(job, profile) > 0)
		return false;
	else if (causal_profile_samples(profile) > 0)
		job->caveat(job, "no_samples",
			    "no sample fell on '%s'. Leave the option 'location' out to see which "
			    "locations have samples; it takes FILE:LINE, or a name with "
			    "'granularity: function'.",
			    job->option(job, "location"));
	else if (totals[CAUSAL_SAMPLES] == 0)
		job->caveat(
			job, "no_samples",
			"the program used too little CPU time to be sampled. Give it more work.");
	else if (profile->debug_problem)
		job->caveat(job, "debug_info_unreadable", "%s", profile->debug_problem);
	else if (totals[CAUSAL_DESCRIBED_SITES] == 0 && totals[CAUSAL_UNDESCRIBED_SITES] > 0)
		job->caveat(
			job, "no_debug_info",
			"the sampled code has no debug information. Build it with that (-g in C "
			"and C++, debug = true in Rust, no -w in Go) and do not strip it, or name "
			"the library that does the work in the option 'binaries'.");
	else
		job->caveat(job, "no_samples",
			    "none of %.0f samples fell on code in scope. Widen the options "
			    "'binaries' and 'sources'.",
			    totals[CAUSAL_SAMPLES]);
	return true;
}

static bool explain_missing_point(profrun_job *job, const struct causal_profile *profile)
{
	const char *wanted = job->option(job, "point");
	if (!wanted || causal_profile_find_point(profile, wanted) != CAUSAL_NONE)
		return false;
	AUTO_STRLIST struct strlist names = { 0 };
	for (size_t i = 0; i < profile->point_count; i++)
		strlist_add(&names, profile->points[i].name);
	AUTO_FREE char *known = strlist_join(&names, ", ");
	job->caveat(job, "unknown_point",
		    "no experiment saw a point named '%s'%s%.500s. Correct the option 'point', "
		    "or leave it out.",
		    wanted, names.count ? "; there are: " : "", known);
	return true;
}

/* The clock set the length of such a run, so every delay would pass for a gain. */
static bool explain_stopped_runs(profrun_job *job, const struct causal_profile *profile)
{
	bool has_point = profile->totals[CAUSAL_POINTS] > 0 && !job->number(job, "whole_runs");
	if (has_point || !(job->fact(job, "stopped") || job->fact(job, "load")))
		return false;
	job->caveat(job, "too_few_visits",
		    "%s cannot be measured as a whole. Add a progress point, with PROFRUN_PROGRESS "
		    "from <profrun/mark.h>.",
		    job->fact(job, "load") ? "a server under a 'load'"
					   : "a run that 'stop_after' ends");
	return true;
}

static void explain_missing_experiments(profrun_job *job, const struct causal_profile *profile)
{
	const double *totals = profile->totals;
	if (profile->period_ns == 0)
		job->caveat(
			job, "too_few_experiments",
			"the profile's %zu experiments give no gain with an interval: that takes "
			"baselines and speed-ups in which a progress point was visited. Profile "
			"for longer, in a program with a progress point and debug information.",
			profile->experiment_count);
	else if (totals[CAUSAL_POINTS] > 0 && !job->number(job, "whole_runs"))
		job->caveat(job, "too_few_visits",
			    "too few progress visits (%.0f; runs: %zu; experiments: %zu). Put "
			    "the progress point where it is reached at least 50 times a run, "
			    "raise 'duration', or %s.",
			    totals[CAUSAL_VISITS], profile->run_count, profile->experiment_count,
			    job->fact(job, "load") ? "make the load longer"
						   : "set 'whole_runs: yes'");
	else
		job->caveat(job, "too_few_experiments",
			    "each experiment took a whole run, and there were too few runs "
			    "(%zu). Mark a unit of work with PROFRUN_PROGRESS from "
			    "<profrun/mark.h>, give the program a smaller input, or raise "
			    "'duration' to 50 runs or more.",
			    profile->run_count);
}

static void note_timer(profrun_job *job)
{
	bool is_live = !job->fact(job, "offline");
	int failure = is_live ? perfevent_probe(NULL) : 0;
	AUTO_FREE char *why = failure ? perfevent_explain(failure, perfevent_policy()) : NULL;
	job->caveat(
		job, "timer_fallback",
		"threads were sampled by a CPU timer, which fires only at the kernel's tick, so "
		"gains are coarser and intervals wider. %s",
		why ? why
		    : "Perf events do better; they need 'method: auto', permission, and a page "
		      "of locked memory for each thread.");
}

static double queued_share(const double *totals)
{
	return totals[CAUSAL_QUEUED_NS] / (totals[CAUSAL_RUNNING_NS] + totals[CAUSAL_QUEUED_NS]);
}

static bool waits_are_frequent(const double *totals)
{
	return totals[CAUSAL_HANDOVERS] > NOTABLE_HANDOVERS * totals[CAUSAL_SAMPLES];
}

/* A shortage of CPUs also gives a placebo an effect, and has a caveat of its own. */
static bool placebo_is_telling(const double *totals)
{
	return !(queued_share(totals) > NOTABLE_SHARE);
}

static void note_unseen_waits(profrun_job *job, const struct causal_profile *profile, size_t point,
			      const struct causal_cell *placebo)
{
	const double *totals = profile->totals;
	double unexplained = totals[CAUSAL_UNEXPLAINED_NS] /
			     (totals[CAUSAL_RUNNING_NS] + totals[CAUSAL_UNEXPLAINED_NS]);
	if (unexplained > NOTABLE_SHARE)
		job->caveat(
			job, "unaccounted_blocking",
			"threads spent %.0f%% of their active time blocked in ways that the lane "
			"cannot see, such as stdio, the disk or inline futex calls. If they were "
			"waiting for each other, gains are too low: put COZ_PRE_BLOCK and "
			"COZ_POST_BLOCK around those waits.",
			unexplained * 100);
	else if (placebo->high < -NOTABLE_ERROR && placebo_is_telling(totals) &&
		 !waits_are_frequent(totals) && !profile->points[point].is_latency)
		job->caveat(job, "unaccounted_blocking",
			    "pauses that should change nothing made the program %.0f%% slower, so "
			    "gains may be too low by as much. Probably one thread woke another in "
			    "a way that the lane cannot see, such as by closing its socket: put "
			    "COZ_PRE_BLOCK and "
			    "COZ_POST_BLOCK around that wait.",
			    placebo->gain * -100);
}

static void note_time_lost(profrun_job *job, const struct causal_profile *profile)
{
	const double *totals = profile->totals;
	double queued = queued_share(totals);
	double unsampled = 1 - totals[CAUSAL_SAMPLES] * profile->period_ns / totals[CAUSAL_CPU_NS];
	double unplaced = totals[CAUSAL_UNPLACED_SAMPLES] / totals[CAUSAL_SAMPLES];
	if (queued > NOTABLE_SHARE)
		job->caveat(
			job, "cpu_contention",
			"threads waited for a CPU during %.0f%% of the time that they could run. "
			"A paused thread then gives its CPU to another, which makes gains too "
			"high. Use an idle machine with CPUs of its own, and no more busy threads "
			"than CPUs.",
			queued * 100);
	if (unsampled > NOTABLE_GAP)
		job->caveat(job, "time_unsampled",
			    "%.0f%% of the CPU time gave no samples, so no gain includes it: "
			    "time in the kernel, in very short threads and in programs without "
			    "the runtime. 'method: timer' charges kernel time to the calling "
			    "line.",
			    unsampled * 100);
	if (unplaced > NOTABLE_SHARE / 3)
		job->caveat(job, "truncated_stacks",
			    "%.0f%% of samples could not be followed to a line in scope, so the "
			    "gains of their callers are too low. Keep unwind tables in all code, "
			    "or add the libraries that were running to 'binaries'.",
			    unplaced * 100);
}

static void note_untried_code(profrun_job *job, const struct causal_profile *profile,
			      const struct causal_estimate *estimate)
{
	double tried = 0;
	for (size_t i = 0; i < estimate->cell_count; i++)
		if (i == 0 || estimate->cells[i].location != estimate->cells[i - 1].location)
			tried += profile->locations[estimate->cells[i].location].samples;
	double untried = 1 - tried / causal_profile_samples(profile);
	if (untried > LARGE_SHARE && !job->option(job, "location"))
		job->caveat(
			job, "untried_code",
			"no experiment tried the code that holds %.0f%% of the samples in scope. "
			"Raise 'duration', narrow 'sources', or use 'granularity: function'.",
			untried * 100);
}

static void note_untried_phase(profrun_job *job, const struct causal_profile *profile,
			       struct causal_doubt phase)
{
	if (phase.size > NOTABLE_GAP)
		job->caveat(job, "untried_phase",
			    "%.0f%% of the samples in scope fell on %.300s where no experiment "
			    "ran, as before the first progress visit. Its gain assumes that it "
			    "matters as much there. Set 'whole_runs: yes', or visit the point in "
			    "every phase.",
			    phase.size * 100, profile->locations[phase.experiment->location].name);
}

static void note_code_out_of_scope(profrun_job *job, const struct causal_profile *profile)
{
	const double *totals = profile->totals;
	double outside = 1 - (causal_profile_samples(profile) + totals[CAUSAL_UNPLACED_SAMPLES]) /
				     totals[CAUSAL_SAMPLES];
	bool is_chosen = job->option(job, "sources") || job->option(job, "location") ||
			 !str_equal(job->option(job, "binaries"), "MAIN");
	if (outside > LARGE_SHARE && !is_chosen)
		job->caveat(job, "code_out_of_scope",
			    "%.0f%% of the samples had no line in scope on their stacks, as in a "
			    "library's own threads or a program built without -g, so the table "
			    "may lack the best line. Add that code to 'binaries', built with -g.",
			    outside * 100);
}

/* Programs on which a virtual speed-up does not act like a real one. */
static void note_false_gains(profrun_job *job, const struct causal_profile *profile, size_t point,
			     const struct causal_estimate *estimate)
{
	const struct causal_cell *placebo = &estimate->placebo;
	const struct causal_doubt *undone = &estimate->undone_work;
	const double *totals = profile->totals;
	bool is_latency = profile->points[point].is_latency;
	bool placebo_works =
		placebo->low > CLEAR_PLACEBO || (is_latency && placebo->high < -NOTABLE_ERROR);
	if (placebo_works && placebo_is_telling(totals))
		job->caveat(job, "outside_pacing",
			    "pauses that speed nothing up showed a gain of %.0f%%, so the other "
			    "gains may be off by as much. A clock, or load from outside the "
			    "command, sets the program's pace. Let it run flat out on a fixed "
			    "amount of work, and start any load generator in the same command.",
			    placebo->gain * 100);
	if (undone->size > NOTABLE_ERROR &&
	    !str_equal(profile->points[point].name, CAUSAL_WHOLE_RUN))
		job->caveat(job, "unsettled_queue",
			    "while %.300s was sped up by %.0f%%, other threads fell behind the "
			    "point. Unless they only spin or work on their own, a queue was "
			    "filling or draining: that gain is too high, and "
			    "others may be. Set 'whole_runs: yes', shorten the queue, or raise "
			    "'experiment_time'.",
			    profile->locations[undone->experiment->location].name,
			    undone->experiment->speedup * 100);
	if (waits_are_frequent(totals))
		job->caveat(job, "frequent_waits",
			    "threads waited for each other after every %.0f microseconds of CPU "
			    "time, and pauses come in steps of up to %.0f, so gains may be far "
			    "outside their intervals. Give the threads larger batches of work "
			    "while profiling, or confirm a gain with `profrun compare`.",
			    totals[CAUSAL_SAMPLES] * profile->period_ns / totals[CAUSAL_HANDOVERS] /
				    NS_PER_US,
			    profile->period_ns / NS_PER_US);
}

static void note_disturbance(profrun_job *job, const struct causal_profile *profile,
			     const struct causal_estimate *estimate)
{
	if ((double)estimate->disturbed_count > LARGE_SHARE * (double)profile->experiment_count)
		job->caveat(
			job, "disturbed_experiments",
			"%zu of %zu experiments were left out, because threads waited for a CPU "
			"far more in them than in the others. Use an idle machine with CPUs of its "
			"own.",
			estimate->disturbed_count, profile->experiment_count);
}

static bool has_interval(const struct causal_estimate *estimate)
{
	for (size_t i = 0; i < estimate->cell_count; i++)
		if (!isnan(estimate->cells[i].low))
			return true;
	return false;
}

enum profrun_state causal_check_evidence(profrun_job *job, const struct causal_profile *profile,
					 size_t point, const struct causal_estimate *estimate)
{
	if (profile->cut_line)
		job->caveat(
			job, "capture_truncated",
			"the profile ends in the middle of line %zu, which was left out. Let the "
			"profiler finish, or end the file with a newline if it is whole.",
			profile->cut_line);
	if (profile->wrapped_count)
		job->caveat(
			job, "negative_durations",
			"%zu experiments were left out, because Coz counted more delay in them "
			"than time had passed. Profile the program with the causal lane instead.",
			profile->wrapped_count);
	if ((profile->period_ns > 0 && explain_missing_samples(job, profile)) ||
	    explain_missing_point(job, profile) || explain_stopped_runs(job, profile))
		return PROFRUN_EVIDENCE_INVALID;
	note_disturbance(job, profile, estimate);
	if (!has_interval(estimate)) {
		explain_missing_experiments(job, profile);
		return PROFRUN_EVIDENCE_INVALID;
	}
	if (profile->totals[CAUSAL_TIMER_THREADS] > 0)
		note_timer(job);
	if (profile->debug_problem)
		job->caveat(job, "debug_info_unreadable", "%s", profile->debug_problem);
	if (profile->totals[CAUSAL_REFUSED_POINTS] > 0)
		job->caveat(
			job, "too_many_points",
			"the program has more than 32 progress and latency points, and the later "
			"ones were ignored. Remove some.");
	if (profile->points[point].is_latency && profile->period_ns == 0)
		job->caveat(job, "coarse_latency",
			    "Coz counts the requests in flight only once an experiment, so these "
			    "gains are rough. Profile the program with the causal lane instead.");
	note_unseen_waits(job, profile, point, &estimate->placebo);
	note_time_lost(job, profile);
	note_false_gains(job, profile, point, estimate);
	note_untried_code(job, profile, estimate);
	note_untried_phase(job, profile, estimate->untried_phase);
	note_code_out_of_scope(job, profile);
	return PROFRUN_OK;
}
