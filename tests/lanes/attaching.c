/* A lane that only attaches: its command notes the process's id, and waits for SIGTERM. */
#include <profrun/lane.h>
#include <stdio.h>
#include <stdlib.h>

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "note", "attaching.txt", PROFRUN_REQUIRED);
	return PROFRUN_OK;
}

static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	job->args(job, argv);
	return PROFRUN_OK;
}

static enum profrun_state attach_argv(profrun_job *job, int pid)
{
	job->args(job, (const char *[]){ "sh", "-c", "echo $0 >\"$1\"; exec sleep 600", NULL });
	job->arg(job, "%d", pid);
	job->arg(job, "%s", job->path(job, "note"));
	return PROFRUN_OK;
}

static enum profrun_state summarize(profrun_job *job)
{
	char text[32] = "";
	FILE *note = fopen(job->path(job, "note"), "r");
	if (!note)
		return PROFRUN_TOOL_FAILED;
	if (fgets(text, sizeof text, note))
		job->metric(job, "watched_pid", strtod(text, NULL), "count", PROFRUN_NEUTRAL);
	fclose(note);
	return PROFRUN_OK;
}

PROFRUN_LANE(.name = "attaching", .version = "1", .summary = "Notes what it is attached to",
	     .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize,
	     .attachArgv = attach_argv);
