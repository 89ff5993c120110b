/* The causal lane: what the program would gain if a line were faster, found by experiment.
 *
 * It has three parts. The runtime (preload/) samples each thread and pauses it. The supervisor
 * (helper/) names the sampled code, chooses the experiments and appends them to a profile in Coz's
 * format; board.h is the memory that those two share. The lane repeats executions, and then works
 * from that profile alone, so a live run and `profrun analyze` give the same results. */
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/list.h"
#include "lib/base/text.h"
#include "lib/inject/preloading.h"
#include "lib/perfevent/denial.h"
#include "lib/perfevent/event.h"
#include "plugins/causal/evidence.h"
#include "plugins/causal/reader.h"
#include "plugins/causal/results.h"

#define SUPERVISOR "profrun-causal"
#define RUNTIME "libprofrun-causal.so"
#define REINSTALL "reinstall profrun"

enum { FEW_EXECUTIONS = 32, EXECUTION_LIMIT = 1000, EXPERIMENTS_IN_DURATION = 80 };
#define SHORTEST_DEFAULT_EXPERIMENT_NS (50 * NS_PER_MS)
#define LONGEST_DEFAULT_EXPERIMENT_NS (2 * NS_PER_S)

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "profile", "causal.profile.coz", PROFRUN_REQUIRED | PROFRUN_INPUT);
	if (job->fact(job, "offline"))
		return PROFRUN_OK;
	if (job->number(job, "whole_runs") && job->option(job, "point")) {
		job->caveat(job, "bad_option", "'whole_runs' uses no point: leave 'point' out");
		return PROFRUN_BAD_OPTION;
	}
	if (job->number(job, "whole_runs") && job->fact(job, "load")) {
		job->caveat(job, "bad_option",
			    "a server is measured by its progress points, since its load is not "
			    "paused with it: leave 'whole_runs' out");
		return PROFRUN_BAD_OPTION;
	}
	int failure = key_equal(job->option(job, "method"), "events") ? perfevent_probe(NULL) : 0;
	if (failure) {
		AUTO_FREE char *why = perfevent_explain(failure, perfevent_policy());
		job->caveat(job,
			    perfevent_is_denial(failure) ? "permission_denied" : "tool_unavailable",
			    "%s", why);
		return PROFRUN_TOOL_MISSING;
	}
	if (preloading_is_refused(job, "use the perf lane"))
		return PROFRUN_TOOL_MISSING;
	job->artifact(job, "site-cache", "causal.sites", PROFRUN_TEMPORARY);
	job->require(job, SUPERVISOR, REINSTALL);
	job->require(job, RUNTIME, REINSTALL);
	job->load_only(job);
	job->repeat(job, job->number(job, "duration"));
	return PROFRUN_OK;
}

/* Whether another execution would end further from the duration than the last one did. */
static bool is_near_duration(profrun_job *job, const struct causal_profile *profile)
{
	double spent = profile->totals[CAUSAL_TIME];
	return profile->experiment_count > 0 && spent + spent / (double)profile->run_count / 2 >
							(double)job->number(job, "duration");
}

static bool should_stop(profrun_job *job)
{
	const char *so_far = job->fact(job, "executions");
	unsigned long executions = so_far ? strtoul(so_far, NULL, 10) : 0;
	if (executions >= EXECUTION_LIMIT)
		return true;
	/* Short executions are many, and reading the profile before each would slow them. */
	if (executions == 0 || (executions > FEW_EXECUTIONS && executions % FEW_EXECUTIONS))
		return false;
	AUTO_CAUSAL_PROFILE struct causal_profile profile = { 0 };
	return !causal_profile_read(&profile, job->path(job, "profile"), NULL) ||
	       causal_is_hopeless(job, &profile) || is_near_duration(job, &profile);
}

static int64_t experiment_ns(profrun_job *job)
{
	if (job->option(job, "experiment_time"))
		return job->number(job, "experiment_time");
	int64_t ns = job->number(job, "duration") / EXPERIMENTS_IN_DURATION;
	if (ns < SHORTEST_DEFAULT_EXPERIMENT_NS)
		return SHORTEST_DEFAULT_EXPERIMENT_NS;
	return ns < LONGEST_DEFAULT_EXPERIMENT_NS ? ns : LONGEST_DEFAULT_EXPERIMENT_NS;
}

static void pass_each(profrun_job *job, const char *option, const char *flag)
{
	AUTO_STRLIST struct strlist items = { 0 };
	if (job->option(job, option))
		strlist_add_split(&items, job->option(job, option), '\n');
	for (size_t i = 0; i < items.count; i++)
		job->arg(job, "--%s=%s", flag, items.items[i]);
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	if (should_stop(job)) {
		job->done(job);
		return PROFRUN_OK;
	}
	job->preload(job, job->find(job, RUNTIME));
	job->arg(job, "%s", job->find(job, SUPERVISOR));
	job->arg(job, "--profile=%s", job->path(job, "profile"));
	job->arg(job, "--site-cache=%s", job->path(job, "site-cache"));
	job->arg(job, "--experiment=%" PRId64, experiment_ns(job));
	if (job->fact(job, "seed"))
		job->arg(job, "--seed=%s", job->fact(job, "seed"));
	if (job->fact(job, "load_window_path"))
		job->arg(job, "--load-window=%s", job->fact(job, "load_window_path"));
	pass_each(job, "binaries", "binary");
	pass_each(job, "sources", "source");
	pass_each(job, "location", "line");
	pass_each(job, "point", "point");
	if (job->option(job, "speedup"))
		job->arg(job, "--speedup=%.4f", job->real(job, "speedup"));
	if (key_equal(job->option(job, "granularity"), "function"))
		job->arg(job, "--functions");
	if (key_equal(job->option(job, "method"), "timer"))
		job->arg(job, "--timer");
	if (job->number(job, "whole_runs"))
		job->arg(job, "--whole-runs");
	job->arg(job, "--");
	job->args(job, argv);
	return PROFRUN_OK;
}

/* A run that failed did less work than the others. It is the last, since it ends the repeats. */
static void drop_failed_run(profrun_job *job, struct causal_profile *profile)
{
	if (job->fact(job, "failed") &&
	    str_equal(profile->point_count ? profile->points[0].name : NULL, CAUSAL_WHOLE_RUN) &&
	    profile->experiments[profile->experiment_count - 1].run == profile->run_count)
		profile->experiment_count--;
}

static enum profrun_state summarize(profrun_job *job)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_CAUSAL_PROFILE struct causal_profile profile = { 0 };
	if (!causal_profile_read(&profile, job->path(job, "profile"), &error)) {
		job->caveat(job, "capture_unreadable", "%s", error.message);
		return PROFRUN_TOOL_FAILED;
	}
	if (profile.period_ns > 0 || !job->fact(job, "offline"))
		job->tool(job, SUPERVISOR, job->fact(job, "offline") ? NULL : PACKAGE_VERSION);
	else
		job->tool(job, "coz", NULL);

	drop_failed_run(job, &profile);
	AUTO_CAUSAL_ESTIMATE struct causal_estimate estimate = { 0 };
	size_t point = causal_profile_find_point(&profile, job->option(job, "point"));
	if (point != CAUSAL_NONE)
		causal_estimate(&estimate, &profile, point);
	enum profrun_state state = causal_check_evidence(job, &profile, point, &estimate);
	if (state == PROFRUN_OK)
		causal_write_results(job, &profile, point, &estimate);
	else if (profile.point_count)
		causal_write_points(job, &profile, point);
	return state;
}

static const struct profrun_option options[] = {
	{ "duration", PROFRUN_DURATION, "20s",
	  "repeat the workload until this much time has passed" },
	{ "granularity", PROFRUN_CHOICE, "line", "speed up single lines or whole functions",
	  "line|function" },
	{ "binaries", PROFRUN_LIST, "MAIN",
	  "patterns of the programs and libraries in scope; MAIN is each process's executable" },
	{ "sources", PROFRUN_LIST, NULL,
	  "patterns of the source files in scope; by default all but the system's headers" },
	{ "location", PROFRUN_STRING, NULL, "try only this FILE:LINE, or this function" },
	{ "speedup", PROFRUN_REAL, NULL, "try only this speed-up, such as 50%", "0.01..1" },
	{ "point", PROFRUN_STRING, NULL,
	  "the progress or latency point to measure; by default the most visited" },
	{ "whole_runs", PROFRUN_BOOL, "no", "measure whole runs, even if the program has points" },
	{ "experiment_time", PROFRUN_DURATION, NULL,
	  "the length of one experiment; by default an 80th of the duration" },
	{ "method", PROFRUN_CHOICE, "auto",
	  "perf events where they are allowed, or a CPU timer, which also sees kernel time",
	  "auto|events|timer" },
	{ NULL },
};

static const struct profrun_column metrics[] = {
	{ "experiments", "count", PROFRUN_NEUTRAL },
	{ "disturbed_experiments", "count", PROFRUN_NEUTRAL },
	{ "period_ns", "ns", PROFRUN_NEUTRAL },
	{ "latency_ns", "ns", PROFRUN_NEUTRAL },
	{ NULL },
};

PROFRUN_LANE(.name = "causal", .version = PACKAGE_VERSION,
	     .summary = "which line is worth speeding up, and by how much, from virtual speed-ups",
	     .options = options, .metrics = metrics, .plan = plan, .wrapArgv = wrap_argv,
	     .summarize = summarize);
