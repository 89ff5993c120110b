/* A lane that runs the workload through the shell text SCRIPT, and declares its metric as DECLARED.
 * Unless either is replaced, it makes no mistake. */
#include <profrun/lane.h>
#include <stdio.h>

#ifndef SCRIPT
#define SCRIPT "echo 5 end > \"$CAPTURE\"; exec \"$@\""
#endif
#ifndef DECLARED
#define DECLARED "n", "count", PROFRUN_LOWER | PROFRUN_EXACT
#endif

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "capture", "careless.txt", PROFRUN_REQUIRED);
	return PROFRUN_OK;
}

static enum profrun_state wrap(profrun_job *job, const char *const *argv)
{
	job->env(job, "CAPTURE", "%s", job->path(job, "capture"));
	job->args(job, (const char *[]){ "/bin/sh", "-c", SCRIPT, "sh", NULL });
	job->args(job, argv);
	return PROFRUN_OK;
}

static enum profrun_state summarize(profrun_job *job)
{
	FILE *file = fopen(job->path(job, "capture"), "r");
	double count;
	char last;
	int fields = file ? fscanf(file, "%lf en%c", &count, &last) : 0;
	if (file)
		fclose(file);
	if (fields != 2) {
		job->caveat(job, "capture_truncated", "it has no end");
		return PROFRUN_TOOL_FAILED;
	}
	if (count == 0) {
		job->caveat(job, "no_samples", "it saw nothing");
		return PROFRUN_EVIDENCE_INVALID;
	}
	job->metric(job, "n", count, "count", PROFRUN_LOWER | PROFRUN_EXACT);
	return PROFRUN_OK;
}

static const struct profrun_column metrics[] = { { DECLARED }, { NULL } };

PROFRUN_LANE(.name = "careless", .version = "1", .summary = "Makes one mistake", .plan = plan,
	     .wrapArgv = wrap, .summarize = summarize, .metrics = metrics);
