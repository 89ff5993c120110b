/* A lane that reports whatever its workload writes to the file $TOLD, a line each:
 *
 *     exact NAME VALUE       a count that claims to repeat
 *     noisy NAME VALUE       any other figure; for both, lower is better
 *     site FUNCTION VALUE    a stack under main, in a profile whose column is `count`
 *     sampled FUNCTION N     likewise, N samples of 1 ms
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

static enum profrun_state summarize(profrun_job *job)
{
	FILE *file = fopen(job->path(job, "told"), "r");
	if (!file)
		return PROFRUN_TOOL_FAILED;
	profrun_set *sites = job->profile(job, "sites", counted);
	profrun_set *samples = job->profile(job, "samples", timed);
	enum profrun_state state = PROFRUN_OK;
	char kind[32], name[64], digits[32];
	while (fscanf(file, "%31s %63s %31s", kind, name, digits) == 3) {
		int64_t value = strtoll(digits, NULL, 10), values[] = { value, value * 1000000 };
		struct profrun_frame stack[] = { { .function = name, .line = (uint32_t)value },
						 { .function = "main" } };
		if (strcmp(kind, "exact") == 0 || strcmp(kind, "noisy") == 0)
			job->metric(job, name, (double)value, "count",
				    PROFRUN_LOWER | (kind[0] == 'e' ? PROFRUN_EXACT : 0));
		else if (strcmp(kind, "site") == 0)
			job->sample(sites, stack, 2, values, 1);
		else if (strcmp(kind, "sampled") == 0)
			job->sample(samples, stack, 2, values, 2);
		else
			job->caveat(job, name, "The workload said so.");
		if (strcmp(kind, "invalid") == 0)
			state = PROFRUN_EVIDENCE_INVALID;
	}
	fclose(file);
	return state;
}

PROFRUN_LANE(.name = "told", .version = "1", .summary = "reports what it is told", .plan = plan,
	     .wrapArgv = wrap_argv, .summarize = summarize);
