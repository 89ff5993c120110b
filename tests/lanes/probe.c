/* A sound lane that makes every host call, and reports what it was told. */
#include <fcntl.h>
#include <math.h>
#include <profrun/lane.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct profrun_option options[] = {
	{ "top", PROFRUN_INT, "10", "a number", "1..64" },
	{ "min_size", PROFRUN_SIZE, NULL, "a size" },
	{ "share", PROFRUN_REAL, "5%", "a fraction", "0..1" },
	{ "format", PROFRUN_CHOICE, "none", "whether to write a report", "none|plain-text" },
	{ "events", PROFRUN_LIST, NULL, "a list" },
	{ "source", PROFRUN_PATH, NULL, "a path" },
	{ "invalid", PROFRUN_BOOL, "no", "declare the evidence invalid" },
	{ "tool", PROFRUN_STRING, "sh", "the tool to require" },
	{ "repeats", PROFRUN_INT, "0", "how many executions to ask for" },
	{ "preload", PROFRUN_STRING, NULL, "a library beside the lane" },
	{ "required", PROFRUN_BOOL, "no", "the command must write $PROBE_OUT" },
	{ "facts", PROFRUN_LIST, NULL, "the facts to report" },
	{ NULL },
};

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "out", "probe.out",
		      PROFRUN_INPUT | (job->number(job, "required") ? PROFRUN_REQUIRED : 0));
	job->artifact(job, "report", "probe.txt", PROFRUN_REPORT);
	job->artifact(job, "spill", "probe.spill/", PROFRUN_TEMPORARY);
	job->require(job, job->option(job, "tool"), "install the probe's tool");
	if (job->number(job, "repeats"))
		job->repeat(job, INT64_MAX);
	return PROFRUN_OK;
}

static enum profrun_state wrap(profrun_job *job, const char *const *argv)
{
	long executions = strtol(job->fact(job, "executions"), NULL, 10);
	if (executions && executions == job->number(job, "repeats")) {
		job->done(job);
		return PROFRUN_OK;
	}
	if (job->option(job, "preload"))
		job->preload(job, job->find(job, job->option(job, "preload")));
	job->env(job, "PROBE_OUT", "%s", job->path(job, "out"));
	job->env(job, "PROBE_SPILL", "%s", job->path(job, "spill"));
	job->arg(job, "%s", job->find(job, "env"));
	job->args(job, argv);
	return PROFRUN_OK;
}

static void report_what_was_told(profrun_job *job)
{
	static const struct profrun_column columns[] = { { "key" }, { "value" }, { NULL } };
	profrun_set *told = job->table(job, "told", columns);
	for (const struct profrun_option *option = options; option->name; option++) {
		struct profrun_cell cells[] = { { option->name },
						{ job->option(job, option->name) } };
		job->row(told, cells, 2);
	}
	char keys[1024];
	snprintf(keys, sizeof keys, "%s",
		 job->option(job, "facts") ? job->option(job, "facts") : "");
	for (const char *key = strtok(keys, "\n"); key; key = strtok(NULL, "\n"))
		job->row(told, (struct profrun_cell[]){ { key }, { job->fact(job, key) } }, 2);

	int inherited = 0;
	for (int fd = 3; fd < 1024; fd++)
		inherited += fcntl(fd, F_GETFD) >= 0;
	job->metric(job, "inherited", inherited, "count", PROFRUN_NEUTRAL);
	job->metric(job, "min_size", (double)job->number(job, "min_size"), "bytes", PROFRUN_LOWER);
	job->metric(job, "share", job->real(job, "share"), "ratio", PROFRUN_HIGHER);
}

static void report_each_shape(profrun_job *job)
{
	job->metric(job, "steps", 1000, "count", PROFRUN_LOWER | PROFRUN_EXACT);
	job->metric(job, "unmeasured", NAN, "ns", PROFRUN_LOWER);
	job->interval(job, "share", 0.01, 0.5);
	job->interval(job, "unmeasured", 1, 2);
	job->headline(job, "steps");
	job->headline(job, "unmeasured");
	job->headline(job, "sizes");

	static const struct profrun_column columns[] = { { "what" },
							 { "bytes", "bytes", PROFRUN_LOWER },
							 { NULL } };
	profrun_set *sizes = job->table(job, "sizes", columns);
	job->row(sizes, (struct profrun_cell[]){ { "huge" }, { .whole = UINT64_MAX } }, 2);
	job->row(sizes, (struct profrun_cell[]){ { "bad \xff" }, { .number = NAN } }, 2);
	profrun_set *series = job->series(job, "growth", "ns", "bytes");
	job->point(series, "heap", 1, 2.5, NAN, NAN);
	job->point(series, "heap", 2, NAN, NAN, NAN);
	job->point(series, "heap", 3, 4, 3, 5);
}

static void copy_input_to_report(profrun_job *job)
{
	FILE *input = fopen(job->path(job, "out"), "r");
	FILE *report = fopen(job->path(job, "report"), "w");
	if (!input || !report)
		abort();
	for (int byte; (byte = getc(input)) != EOF;)
		putc(byte, report);
	fclose(input);
	fclose(report);
}

static enum profrun_state summarize(profrun_job *job)
{
	report_what_was_told(job);
	report_each_shape(job);
	if (strcmp(job->option(job, "format"), "plain-text") == 0)
		copy_input_to_report(job);
	if (!job->number(job, "invalid"))
		return PROFRUN_OK;
	job->caveat(job, "minor", "a lesser matter");
	job->caveat(job, "no_samples", "nothing was seen; look again");
	return PROFRUN_EVIDENCE_INVALID;
}

PROFRUN_LANE(.name = "probe", .version = "2.1", .summary = "Reports what it is told",
	     .options = options, .plan = plan, .wrapArgv = wrap, .summarize = summarize);
