/* A lane that commits the fault named by its option `fault`, in the operation named by `in`. */
#include <profrun/lane.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct profrun_column one_column[] = { { "n", "count" }, { NULL } };

static int is(profrun_job *job, const char *fault)
{
	return strcmp(job->option(job, "fault"), fault) == 0;
}

static void end_abruptly(profrun_job *job)
{
	if (is(job, "crash")) {
		puts("last words");
		raise(SIGSEGV);
	}
	if (is(job, "pipe"))
		raise(SIGPIPE); /* the runner ignores it */
	if (is(job, "exit0"))
		exit(0);
	if (is(job, "exit3"))
		_exit(3);
	if (is(job, "kill_group"))
		kill(0, SIGTERM);
}

static void hang(profrun_job *job)
{
	if (is(job, "stop"))
		raise(SIGSTOP);
	if (!is(job, "hang") && !is(job, "hang_with_child"))
		return;
	signal(SIGTERM, SIG_IGN);
	if (is(job, "hang_with_child"))
		fork();
	FILE *pids = fopen(job->option(job, "pids"), "a");
	if (pids) {
		fprintf(pids, "%d\n", (int)getpid());
		fclose(pids);
	}
	for (;;)
		pause();
}

static void flood(profrun_job *job)
{
	static char text[65536];
	memset(text, 'x', sizeof text - 1);
	while (is(job, "flood_log"))
		puts(text);
	for (int i = 0; is(job, "chatter") && i < 100; i++)
		printf("%d %s\n", i, text);
	while (is(job, "flood_args"))
		job->arg(job, "%s", text);
	for (int i = 0; is(job, "flood_caveats"); i++)
		job->caveat(job, "noise", "number %d", i);
	if (is(job, "flood_rows"))
		for (profrun_set *table = job->table(job, "rows", one_column);;)
			job->row(table, &(struct profrun_cell){ .whole = 1 }, 1);
}

static void misuse(profrun_job *job)
{
	const struct profrun_cell cells[2] = { { NULL } };
	if (is(job, "wrong_operation"))
		job->untimed(job);
	if (is(job, "unknown_option"))
		job->option(job, "absent");
	if (is(job, "unknown_artifact"))
		job->path(job, "absent");
	if (is(job, "wrong_width"))
		job->row(job->table(job, "rows", one_column), cells, 2);
	if (is(job, "wrong_shape"))
		job->point(job->table(job, "rows", one_column), "curve", 0, 0, 0, 0);
	if (is(job, "profile_name"))
		job->profile(job, "../up", one_column);
	if (is(job, "artifact"))
		job->artifact(job, "extra", job->option(job, "filename"), 0);
}

static enum profrun_state commit(profrun_job *job, const char *operation)
{
	if (strcmp(job->option(job, "in"), operation) != 0)
		return PROFRUN_OK;
	end_abruptly(job);
	hang(job);
	flood(job);
	misuse(job);
	for (int fd = 0; is(job, "close_all") && fd < 1024; fd++)
		close(fd);
	if (is(job, "fork_and_return") && fork() == 0)
		return PROFRUN_TOOL_FAILED;
	if (is(job, "no_state"))
		return (enum profrun_state)77;
	return is(job, "no_reason") ? PROFRUN_TOOL_FAILED : PROFRUN_OK;
}

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "input", "faulty.in", PROFRUN_INPUT);
	return commit(job, "plan");
}

static enum profrun_state wrap(profrun_job *job, const char *const *argv)
{
	if (!is(job, "no_command"))
		job->args(job, argv);
	return commit(job, "wrapArgv");
}

static enum profrun_state summarize(profrun_job *job)
{
	job->metric(job, "answer", 42, "count", PROFRUN_LOWER);
	return commit(job, "summarize");
}

static const struct profrun_option options[] = {
	{ "fault", PROFRUN_STRING, "none", "what to do wrong" },
	{ "in", PROFRUN_CHOICE, "summarize", "where to do it", "plan|wrapArgv|summarize" },
	{ "filename", PROFRUN_STRING, NULL, "for the fault `artifact`" },
	{ "pids", PROFRUN_PATH, "/dev/null", "where hanging processes write their ids" },
	{ NULL },
};

PROFRUN_LANE(.name = "faulty", .version = "1", .summary = "Fails on request", .options = options,
	     .plan = plan, .wrapArgv = wrap, .summarize = summarize);
