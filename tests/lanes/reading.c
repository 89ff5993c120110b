/* A lane whose metric is the number that the workload writes to $READING. It also hands a server
 * the file with its load's times, as $WINDOW. */
#include <profrun/lane.h>
#include <stdio.h>
#include <stdlib.h>

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "reading", "reading.txt", PROFRUN_REQUIRED);
	job->load_only(job);
	return PROFRUN_OK;
}

static enum profrun_state wrap(profrun_job *job, const char *const *argv)
{
	job->env(job, "READING", "%s", job->path(job, "reading"));
	if (job->fact(job, "load"))
		job->env(job, "WINDOW", "%s", job->fact(job, "load_window_path"));
	job->args(job, argv);
	return PROFRUN_OK;
}

static enum profrun_state summarize(profrun_job *job)
{
	char line[64];
	FILE *file = fopen(job->path(job, "reading"), "r");
	if (!file || !fgets(line, sizeof line, file))
		abort();
	fclose(file);
	job->metric(job, "value", strtod(line, NULL), "count", PROFRUN_LOWER);
	return PROFRUN_OK;
}

PROFRUN_LANE(.name = "reading", .version = "1", .summary = "Reads a number", .plan = plan,
	     .wrapArgv = wrap, .summarize = summarize);
