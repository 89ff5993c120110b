/* Makes every host call that ABI 2 added, through the header as it was released. Never edit this
 * folder. */
#include "profrun/lane.h"

#include <stdio.h>
#include <stdlib.h>

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "maps", "released.maps", PROFRUN_REQUIRED);
	job->load_only(job);
	return PROFRUN_OK;
}

static enum profrun_state wrap(profrun_job *job, const char *const *argv)
{
	job->args(job, (const char *[]){ "sh", "-c", "cat /proc/self/maps >\"$0\"; exec \"$@\"",
					 job->path(job, "maps"), NULL });
	job->args(job, argv);
	return PROFRUN_OK;
}

static enum profrun_state attach(profrun_job *job, int pid)
{
	job->args(job, (const char *[]){ "sh", "-c", "cat /proc/$1/maps >\"$0\"; exec sleep 600",
					 job->path(job, "maps"), NULL });
	job->arg(job, "%d", pid);
	return PROFRUN_OK;
}

static uint64_t first_address(const char *maps_path)
{
	char line[64] = "";
	FILE *maps = fopen(maps_path, "r");
	if (maps) {
		if (!fgets(line, sizeof line, maps))
			line[0] = 0;
		fclose(maps);
	}
	return strtoull(line, NULL, 16);
}

static void add_timeline(profrun_job *job, const struct profrun_frame *stack)
{
	profrun_set *timeline = job->timeline(job, "story");
	uint32_t first = job->track(timeline, &(struct profrun_track){ 1, 1, "app", "first" });
	uint32_t second = job->track(timeline, &(struct profrun_track){ 1, 2, "app", "second" });
	uint32_t queue = job->track(
		timeline, &(struct profrun_track){ .pid = 1, .name = "queue", .unit = "count" });
	job->span(timeline, first, "parse", 1000, 5000, stack, 2);
	job->instant(timeline, first, "ready", 2000);
	job->counter(timeline, queue, 3000, 9);
	job->timed_sample(timeline, second, 4000, 500, stack, 2);
	job->wake(timeline, first, 2500, second, 3500);
	job->thinned(timeline, 6, 100);
}

static enum profrun_state summarize(profrun_job *job)
{
	static const struct profrun_column columns[] = {
		{ "own" }, { "module" }, { "offset", "count" }, { "flags", "count" }, { NULL }
	};
	const struct profrun_frame stack[] = {
		{ .function = "malloc", .module = "/lib/libc.so.6" },
		{ .function = "parse", .file = "a.c", .line = 3 },
	};
	const char *maps = job->path(job, "maps");
	struct profrun_frame own, located;
	size_t index = job->own_frame(job, stack, 2, &own);
	if (!job->locate(job, maps, first_address(maps) + 16, &located))
		return PROFRUN_EVIDENCE_INVALID;
	const struct profrun_cell cells[] = { { own.function },
					      { located.module },
					      { .whole = located.offset },
					      { .whole = job->inspect(job, "/bin/sh") } };
	job->row(job->table(job, "answers", columns), cells, 4);
	job->title(job, "own", "first own frame");
	job->finding(job, "frame %zu is the user's, in ABI %d", index, PROFRUN_ABI);
	job->metric(job, "gated", 1, "count", PROFRUN_LOWER | PROFRUN_GATED);
	job->metric(job, "part.a", 2, "count", PROFRUN_LOWER | PROFRUN_PARTIAL);
	job->metric(job, "part.b", 3, "count", PROFRUN_LOWER | PROFRUN_UPPER_BOUND);
	add_timeline(job, stack);
	return PROFRUN_OK;
}

static const struct profrun_column metrics[] = {
	{ "gated", "count", PROFRUN_LOWER | PROFRUN_GATED },
	{ "part.*", "count", PROFRUN_LOWER | PROFRUN_PARTIAL | PROFRUN_UPPER_BOUND },
	{ NULL },
};

PROFRUN_LANE(.name = "released", .version = "2", .summary = "ABI 2", .plan = plan, .wrapArgv = wrap,
	     .summarize = summarize, .metrics = metrics, .explains = PROFRUN_EXPLAINS_WAITING,
	     .attachArgv = attach);
