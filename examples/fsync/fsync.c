/* A lane that shows where a program waits for fsync. preload.c records the calls. */
#include <profrun/lane.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "fsync-preload.so"

enum { DEPTH = 64, PATH_BYTES = 4096 };

static const struct profrun_column metrics[] = {
	{ "calls", "count", PROFRUN_LOWER | PROFRUN_GATED },
	{ "wait_ns", "ns", PROFRUN_LOWER },
	{ NULL, NULL, PROFRUN_NEUTRAL },
};

struct call {
	unsigned pid, tid;
	long long begin_ns, end_ns;
	struct profrun_frame stack[DEPTH];
	size_t depth;
};

static enum profrun_state plan(profrun_job *job)
{
	job->require(job, LIBRARY, "put it beside the lane, or in profrun's helperdir");
	job->artifact(job, "folder", "fsync.capture/", PROFRUN_REQUIRED | PROFRUN_INPUT);
	if (!job->fact(job, "static_binary"))
		return PROFRUN_OK;
	job->caveat(job, "static_binary", "nothing can be preloaded into it. Link it dynamically");
	return PROFRUN_TOOL_FAILED;
}

static enum profrun_state wrap(profrun_job *job, const char *const *argv)
{
	job->preload(job, job->find(job, LIBRARY));
	job->env(job, "FSYNC_LANE_FOLDER", "%s", job->path(job, "folder"));
	job->args(job, argv);
	return PROFRUN_OK;
}

static int parse_call(profrun_job *job, char *line, struct call *call)
{
	char name[64], maps[PATH_BYTES];
	int used = 0;
	if (sscanf(line, "%u %u %lld %lld %63s%n", &call->pid, &call->tid, &call->begin_ns,
		   &call->end_ns, name, &used) != 5 ||
	    call->begin_ns < 0 || call->end_ns < call->begin_ns)
		return 0;
	snprintf(maps, sizeof maps, "%s/%s", job->path(job, "folder"), name);
	char *rest = line + used;
	for (call->depth = 0; *rest == ' ' && call->depth < DEPTH; call->depth++) {
		/* A return address is past the call, and may be on the next line of the source. */
		uint64_t inside_call = strtoull(rest, &rest, 16) - 1;
		job->locate(job, maps, inside_call, &call->stack[call->depth]);
	}
	if (call->depth == DEPTH)
		call->stack[DEPTH - 1].flags |= PROFRUN_TRUNCATED;
	return *rest == '\n' && call->depth > 0;
}

static void add_call(profrun_job *job, profrun_set *profile, profrun_set *timeline,
		     const struct call *call)
{
	const int64_t values[] = { 1, call->end_ns - call->begin_ns };
	job->sample(profile, call->stack, call->depth, values, 2);

	struct profrun_track thread = { call->pid, call->tid, NULL, NULL, NULL, NULL };
	struct profrun_frame caller;
	job->own_frame(job, call->stack, call->depth, &caller);
	job->span(timeline, job->track(timeline, &thread), caller.function, call->begin_ns,
		  call->end_ns, call->stack, call->depth);
}

static enum profrun_state summarize(profrun_job *job)
{
	/* Columns that are named like metrics let a comparison say where a change came from. */
	profrun_set *profile = job->profile(job, "callers", metrics);
	profrun_set *timeline = job->timeline(job, "calls");
	char path[PATH_BYTES], line[2048];
	snprintf(path, sizeof path, "%s/calls", job->path(job, "folder"));
	FILE *file = fopen(path, "r");
	double calls = 0, wait_ns = 0;
	int number = 0, whole = 1;
	for (struct call call; file && whole && fgets(line, sizeof line, file); number++) {
		if (strcmp(line, "start\n") == 0 || !(whole = parse_call(job, line, &call)))
			continue;
		add_call(job, profile, timeline, &call);
		calls++;
		wait_ns += (double)(call.end_ns - call.begin_ns);
	}
	if (file)
		fclose(file);

	/* Without a single "start", 0 calls would only mean that the library was never loaded. */
	if (!whole || number == 0) {
		job->caveat(job, "capture_unreadable",
			    "%s:%d: it is damaged or empty. Run it again", path,
			    number ? number : 1);
		return PROFRUN_TOOL_FAILED;
	}
	job->metric(job, metrics[0].name, calls, metrics[0].unit, metrics[0].better);
	job->metric(job, metrics[1].name, wait_ns, metrics[1].unit, metrics[1].better);
	return PROFRUN_OK;
}

PROFRUN_LANE(.name = "fsync", .version = "1.0", .summary = "Calls of fsync, and the wait for them",
	     .plan = plan, .wrapArgv = wrap, .summarize = summarize, .metrics = metrics);
