/* A lane that reports whatever its workload writes to the file $TOLD, a line each:
 *
 *     exact NAME VALUE       a count that claims to repeat, whatever the program
 *     sure NAME VALUE        one that is also gated, as from a lane that has looked for threads
 *     varying NAME VALUE     one that is gated, and may vary
 *     partial NAME VALUE     one that is gated, of a part of the workload
 *     bound NAME VALUE       an upper bound
 *     noisy NAME VALUE       any other figure; for all these, lower is better
 *     site FUNCTION VALUE    a stack under main, in a profile whose column is `count`
 *     inlined FUNCTION VALUE likewise, but inlined into main
 *     sampled FUNCTION N     N samples of 1 ms
 *     path FUNCTION N        N ms on the critical path
 *     idle FUNCTION N        N ms of any thread's wall time
 *     invalid KIND 0         the evidence is invalid
 *     caveat KIND 0 */
#include <profrun/lane.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct profrun_column counted[] = { { "count", "count", PROFRUN_LOWER }, { NULL } };
static const struct profrun_column timed[] = { { "samples", "count", PROFRUN_LOWER },
					       { "cpu_ns", "ns", PROFRUN_LOWER },
					       { NULL } };
static const struct profrun_column waited[] = { { "wall_ns", "ns", PROFRUN_LOWER }, { NULL } };
static const struct profrun_column idled[] = { { "wall_ns", "ns" }, { NULL } };

static const struct {
	const char *kind;
	uint32_t flags;
} metric_kinds[] = {
	{ "exact", PROFRUN_EXACT },	  { "sure", PROFRUN_EXACT | PROFRUN_GATED },
	{ "varying", PROFRUN_GATED },	  { "partial", PROFRUN_GATED | PROFRUN_PARTIAL },
	{ "bound", PROFRUN_UPPER_BOUND }, { "noisy", 0 },
};

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "told", "told.txt", PROFRUN_REQUIRED);
	job->untimed(job);
	return PROFRUN_OK;
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	job->env(job, "TOLD", "%s", job->path(job, "told"));
	job->args(job, argv);
	return PROFRUN_OK;
}

static int tell_metric(profrun_job *job, const char *kind, const char *name, int64_t value)
{
	for (size_t i = 0; i < sizeof metric_kinds / sizeof *metric_kinds; i++) {
		if (strcmp(kind, metric_kinds[i].kind) == 0) {
			job->metric(job, name, (double)value, "count",
				    PROFRUN_LOWER | metric_kinds[i].flags);
			return 1;
		}
	}
	return 0;
}

static enum profrun_state summarize(profrun_job *job)
{
	FILE *file = fopen(job->path(job, "told"), "r");
	if (!file)
		return PROFRUN_TOOL_FAILED;
	profrun_set *sites = job->profile(job, "sites", counted);
	profrun_set *samples = job->profile(job, "samples", timed);
	profrun_set *threads = NULL, *path = NULL;
	enum profrun_state state = PROFRUN_OK;
	char kind[32], name[64], digits[32];
	while (fscanf(file, "%31s %63s %31s", kind, name, digits) == 3) {
		int64_t value = strtoll(digits, NULL, 10), values[] = { value, value * 1000000 };
		struct profrun_frame stack[] = { { .function = name, .line = (uint32_t)value },
						 { .function = "main" } };
		if (tell_metric(job, kind, name, value))
			continue;
		if (strcmp(kind, "inlined") == 0)
			stack[0].flags = PROFRUN_INLINED;
		if (strcmp(kind, "site") == 0 || strcmp(kind, "inlined") == 0) {
			job->sample(sites, stack, strcmp(name, "main") == 0 ? 1 : 2, values, 1);
		} else if (strcmp(kind, "sampled") == 0) {
			job->sample(samples, stack, 2, values, 2);
		} else if (strcmp(kind, "idle") == 0) {
			threads = threads ? threads : job->profile(job, "threads", idled);
			job->sample(threads, stack, 2, &values[1], 1);
		} else if (strcmp(kind, "path") == 0) {
			path = path ? path : job->profile(job, "path", waited);
			job->sample(path, stack, 2, &values[1], 1);
		} else {
			job->caveat(job, name, "The workload said so.");
		}
		if (strcmp(kind, "invalid") == 0)
			state = PROFRUN_EVIDENCE_INVALID;
	}
	fclose(file);
	return state;
}

PROFRUN_LANE(.name = "told", .version = "1", .summary = "reports what it is told", .plan = plan,
	     .wrapArgv = wrap_argv, .summarize = summarize);
