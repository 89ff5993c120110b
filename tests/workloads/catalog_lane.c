/* A lane that measures nothing, for catalogs to name. Build it with -DNAME='"alpha"'; with
 * -DOFFLINE it can only analyze. plan refuses `top: 13`, and finds no tool for `top: 14`. */
#include <profrun/lane.h>

#ifndef NAME
#define NAME "alpha"
#endif

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "capture", NAME ".txt", PROFRUN_INPUT);
	if (job->number(job, "top") == 14)
		job->require(job, "no-such-tool", "install it");
	if (job->number(job, "top") != 13)
		return PROFRUN_OK;
	job->caveat(job, "bad_option", "top cannot be 13");
	return PROFRUN_BAD_OPTION;
}

#ifndef OFFLINE
static enum profrun_state wrap_argv(profrun_job *job, const char *const *argv)
{
	job->args(job, argv);
	return PROFRUN_OK;
}
#else
#define wrap_argv NULL
#endif

static enum profrun_state summarize(profrun_job *job)
{
	(void)job;
	return PROFRUN_OK;
}

static const struct profrun_option options[] = {
	{ "top", PROFRUN_INT, "5", "a number", "1.." },
	{ "rules", PROFRUN_PATH, NULL, "a file", NULL },
	{ "skip", PROFRUN_LIST, NULL, "some words", NULL },
	{ NULL },
};

PROFRUN_LANE(.name = NAME, .version = "1", .summary = "measures nothing", .options = options,
	     .plan = plan, .wrapArgv = wrap_argv, .summarize = summarize);
