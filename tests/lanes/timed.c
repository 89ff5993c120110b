/* A lane that builds a timeline from lines of tab-separated words. "-" stands for NULL, and a STACK
 * is functions with ';' between them, leaf first. In a live run, the option `script` names them.
 *
 *     track PID TID PROCESS THREAD NAME UNIT     tracks count from 0
 *     span TRACK NAME BEGIN END [STACK]
 *     instant TRACK NAME TIME
 *     counter TRACK TIME VALUE
 *     sample TRACK TIME WEIGHT STACK             a last function "..." cuts the stack
 *     wake TRACK TIME WOKEN RUNNING
 *     thinned COUNT WHOLE_FROM
 *     spans TRACK COUNT                          400 ns each, but for one of 900 in every 100,000
 *     threads COUNT                              with an instant each
 */
#include <profrun/lane.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_LIMIT = 7, DEPTH_LIMIT = 16 };

static char *words[WORD_LIMIT];
static struct profrun_frame stack[DEPTH_LIMIT];

static int64_t number(int word)
{
	return words[word] ? strtoll(words[word], NULL, 0) : 0;
}

static const char *text(int word)
{
	return words[word] && strcmp(words[word], "-") != 0 ? words[word] : NULL;
}

static size_t read_stack(int word)
{
	size_t depth = 0;
	for (char *function; depth < DEPTH_LIMIT && (function = strsep(&words[word], ";"));) {
		if (depth && strcmp(function, "...") == 0)
			stack[depth - 1].flags = PROFRUN_TRUNCATED;
		else
			stack[depth++] = (struct profrun_frame){ function, "work.c", "/bin/work" };
	}
	return depth;
}

static int is(const char *word)
{
	return strcmp(words[0], word) == 0;
}

static void obey(profrun_job *job, profrun_set *timeline)
{
	uint32_t track = (uint32_t)number(1);
	if (is("track"))
		job->track(timeline,
			   &(struct profrun_track){ (uint32_t)number(1), (uint32_t)number(2),
						    text(3), text(4), text(5), text(6) });
	else if (is("span"))
		job->span(timeline, track, text(2), number(3), number(4), stack, read_stack(5));
	else if (is("instant"))
		job->instant(timeline, track, text(2), number(3));
	else if (is("counter") && words[3])
		job->counter(timeline, track, number(2), strtod(words[3], NULL));
	else if (is("sample"))
		job->timed_sample(timeline, track, number(2), number(3), stack, read_stack(4));
	else if (is("wake"))
		job->wake(timeline, track, number(2), (uint32_t)number(3), number(4));
	else if (is("thinned"))
		job->thinned(timeline, (uint64_t)number(1), number(2));
	for (int64_t i = 0, count = is("spans") ? number(2) : 0; i < count; i++)
		job->span(timeline, track, "request", 1000 * i,
			  1000 * i + (i % 100000 == 7 ? 900 : 400), NULL, 0);
	for (uint32_t i = 1; is("threads") && i <= number(1); i++)
		job->instant(timeline, job->track(timeline, &(struct profrun_track){ 1, i }),
			     "start", i);
}

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "script", "timed.in", PROFRUN_INPUT);
	return PROFRUN_OK;
}

static enum profrun_state wrap(profrun_job *job, const char *const *argv)
{
	job->args(job, argv);
	return PROFRUN_OK;
}

static enum profrun_state summarize(profrun_job *job)
{
	const char *path = job->option(job, "script");
	FILE *script = fopen(path ? path : job->path(job, "script"), "r");
	if (!script)
		return PROFRUN_TOOL_FAILED;
	profrun_set *timeline = job->timeline(job, "threads");
	for (char line[4096]; fgets(line, sizeof line, script);) {
		char *rest = line;
		line[strcspn(line, "\n")] = '\0';
		for (int i = 0; i < WORD_LIMIT; i++)
			words[i] = strsep(&rest, "\t");
		obey(job, timeline);
	}
	fclose(script);
	return PROFRUN_OK;
}

static const struct profrun_option options[] = {
	{ "script", PROFRUN_PATH, NULL, "the lines to obey" },
	{ NULL },
};

PROFRUN_LANE(.name = "timed", .version = "1", .summary = "Replays a timeline", .options = options,
	     .plan = plan, .wrapArgv = wrap, .summarize = summarize);
