/* A lane that counts system calls with `strace -c`. */
#include <profrun/lane.h>

#include <stdio.h>
#include <string.h>

static const struct profrun_option options[] = {
	{ "trace", PROFRUN_STRING, "all", "the calls to count, as strace's -e trace= takes", NULL },
	{ NULL, PROFRUN_STRING, NULL, NULL, NULL },
};

static const struct profrun_column metrics[] = {
	{ "syscalls", "count", PROFRUN_LOWER | PROFRUN_GATED },
	{ NULL, NULL, PROFRUN_NEUTRAL },
};

static enum profrun_state plan(profrun_job *job)
{
	job->require(job, "strace", "install the package strace");
	job->artifact(job, "counts", "strace.txt", PROFRUN_REQUIRED | PROFRUN_INPUT);
	job->untimed(job);
	return PROFRUN_OK;
}

static enum profrun_state wrap(profrun_job *job, const char *const *argv)
{
	static const char *const flags[] = { "-f", "-c", "-S", "calls", "-U", "calls,name", NULL };
	job->arg(job, "%s", job->find(job, "strace"));
	job->args(job, flags);
	job->arg(job, "--trace=%s", job->option(job, "trace"));
	job->arg(job, "--output=%s", job->path(job, "counts"));
	job->arg(job, "--");
	job->args(job, argv);
	return PROFRUN_OK;
}

/* Rows are "COUNT NAME", and the last is named "total". */
static enum profrun_state summarize(profrun_job *job)
{
	static const struct profrun_column columns[] = {
		{ "syscall", NULL, PROFRUN_NEUTRAL },
		{ "calls", "count", PROFRUN_LOWER },
		{ NULL, NULL, PROFRUN_NEUTRAL },
	};
	profrun_set *table = job->table(job, "by_syscall", columns);
	FILE *file = fopen(job->path(job, "counts"), "r");
	char line[256], name[64] = "", extra;
	unsigned long long calls = 0;
	int number = 0;
	while (file && strcmp(name, "total") != 0 && fgets(line, sizeof line, file)) {
		number++;
		if (sscanf(line, "%llu %63[a-z0-9_] %c", &calls, name, &extra) != 2) {
			name[0] = '\0';
		} else if (strcmp(name, "total") != 0) {
			struct profrun_cell cells[] = { { name, 0, 0 }, { NULL, 0, calls } };
			job->row(table, cells, 2);
		}
	}
	if (file)
		fclose(file);

	/* A cut file would give a plausible figure that is too low. */
	if (strcmp(name, "total") != 0) {
		job->caveat(job, "no_total",
			    "%s:%d: there is no total. Check that the program makes a traced call, "
			    "and record with: strace -f -c -U calls,name",
			    job->path(job, "counts"), number + 1);
		return PROFRUN_TOOL_FAILED;
	}
	job->metric(job, "syscalls", (double)calls, "count", PROFRUN_LOWER | PROFRUN_GATED);
	return PROFRUN_OK;
}

PROFRUN_LANE(.name = "strace", .version = "1.0", .summary = "System calls, counted by strace",
	     .options = options, .plan = plan, .wrapArgv = wrap, .summarize = summarize,
	     .metrics = metrics);
