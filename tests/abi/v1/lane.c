/* Makes every host call of ABI 1, through the header as it was released. Never edit this folder. */
#include "profrun/lane.h"

#include <math.h>
#include <string.h>

static const struct profrun_option options[] = {
	{ "word", PROFRUN_CHOICE, "b", "a choice", "a|b" },
	{ "size", PROFRUN_SIZE, "2KiB", "a size", NULL },
	{ "share", PROFRUN_REAL, "25%", "a fraction", "0..1" },
	{ NULL },
};

static enum profrun_state plan(profrun_job *job)
{
	job->require(job, "sh", "install a shell");
	job->tool(job, "sh", "9");
	job->artifact(job, "out", "released.txt", PROFRUN_REQUIRED | PROFRUN_INPUT);
	job->untimed(job);
	job->repeat(job, INT64_C(600000000000));
	return PROFRUN_OK;
}

static enum profrun_state wrap(profrun_job *job, const char *const *argv)
{
	static const char *const script[] = {
		"-c", "echo $WORD:$HOME:${LD_PRELOAD##*/} >> \"$0\"; exec \"$@\"", NULL
	};
	job->env_clear(job);
	job->env(job, "WORD", "%s", job->option(job, "word"));
	job->preload(job, job->find(job, "released.so"));
	job->arg(job, "%s", job->find(job, "sh"));
	job->args(job, script);
	job->arg(job, "%s", job->path(job, "out"));
	job->args(job, argv);
	if (strcmp(job->fact(job, "executions"), "1") == 0)
		job->done(job);
	return PROFRUN_OK;
}

static enum profrun_state summarize(profrun_job *job)
{
	static const struct profrun_column columns[] = { { "n", "count", PROFRUN_HIGHER },
							 { NULL } };
	struct profrun_frame stack[2] = { [1] = { .function = "outer",
						  .flags = PROFRUN_TRUNCATED } };
	job->resolve(job, &(struct profrun_frame){ .function = "inner", .file = "a.c", .line = 3 },
		     stack, 1);

	job->metric(job, "size", (double)job->number(job, "size"), "bytes",
		    PROFRUN_LOWER | PROFRUN_EXACT);
	job->interval(job, "size", 1, 4096);
	job->headline(job, "size");
	job->row(job->table(job, "rows", columns), &(struct profrun_cell){ .whole = UINT64_MAX },
		 1);
	profrun_set *series = job->series(job, "line", "ns", "ratio");
	job->axes(series, "age", NULL);
	job->point(series, "c", 1, job->real(job, "share"), NAN, NAN);
	profrun_set *profile = job->profile(job, "stacks", columns);
	job->label(profile, "thread", "main");
	job->sample(profile, stack, 2, &(int64_t){ 7 }, 1);
	job->caveat(job, "old", "It is from ABI %d.", PROFRUN_ABI);
	return PROFRUN_OK;
}

PROFRUN_LANE(.name = "released", .version = "1", .summary = "ABI 1", .options = options,
	     .plan = plan, .wrapArgv = wrap, .summarize = summarize);
