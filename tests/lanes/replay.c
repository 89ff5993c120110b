/* An offline lane that builds a profile from lines of tab-separated words:
 *
 *     name FUNCTION | at MODULE OFFSET [BUILD_ID]    adds a frame, leaf first
 *     buffered FUNCTION                              the same, always named from one buffer
 *     cut                                            marks the last frame as truncated
 *     label KEY [VALUE]
 *     sample VALUE                                   ends the stack
 *     resolve                                        ends it, with its leaf's names as rows
 *     own                                            ends it, with its own frame's index and name
 *     locate MAPS ADDRESS                            adds the frame at that address
 *     inspect PROGRAM                                adds a row with its flags
 *     shuffle COUNT DEPTH                            ends it, with that many stacks drawn from it
 */
#include <profrun/lane.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH_LIMIT = 65536 };

static struct profrun_frame stack[DEPTH_LIMIT], drawn[DEPTH_LIMIT];
static size_t depth;
static profrun_set *profile, *resolved;

static enum profrun_state plan(profrun_job *job)
{
	job->artifact(job, "script", "replay.in", PROFRUN_INPUT);
	return PROFRUN_OK;
}

static void resolve(profrun_job *job)
{
	size_t count = job->resolve(job, &stack[0], drawn, 8);
	for (size_t i = 0; i < count; i++)
		job->row(resolved, &(struct profrun_cell){ drawn[i].function }, 1);
}

static void add_row(profrun_job *job, size_t number, const char *name)
{
	char text[256];
	snprintf(text, sizeof text, "%zu %s", number, name);
	job->row(resolved, &(struct profrun_cell){ text }, 1);
}

static void own_frame(profrun_job *job)
{
	size_t index = job->own_frame(job, stack, depth, drawn);
	add_row(job, index, drawn->function);
}

static void shuffle(profrun_job *job, long count, size_t drawn_depth)
{
	uint64_t state = 1;
	while (count-- > 0) {
		for (size_t i = 0; i < drawn_depth; i++) {
			state = state * 6364136223846793005U + 1442695040888963407U;
			drawn[i] = stack[(state >> 33) % depth];
		}
		job->sample(profile, drawn, drawn_depth, &(int64_t){ 1 }, 1);
	}
}

static long number(const char *word)
{
	return word ? strtol(word, NULL, 0) : 0;
}

static int obey(profrun_job *job, char *line)
{
	char *words[4];
	for (int i = 0; i < 4; i++)
		words[i] = strsep(&line, "\t");
	if (strcmp(words[0], "name") == 0) {
		stack[depth++] = (struct profrun_frame){ .function = words[1] };
	} else if (strcmp(words[0], "buffered") == 0) {
		static char buffer[64];
		snprintf(buffer, sizeof buffer, "%s", words[1] ? words[1] : "");
		stack[depth++] = (struct profrun_frame){ .function = buffer };
	} else if (strcmp(words[0], "at") == 0) {
		stack[depth++] = (struct profrun_frame){ .module = words[1],
							 .offset = (uint64_t)number(words[2]),
							 .build_id = words[3] };
	} else if (strcmp(words[0], "locate") == 0) {
		job->locate(job, words[1], (uint64_t)number(words[2]), &stack[depth++]);
	} else if (strcmp(words[0], "inspect") == 0) {
		add_row(job, job->inspect(job, words[1]), "flags");
	} else if (strcmp(words[0], "cut") == 0 && depth) {
		stack[depth - 1].flags = PROFRUN_TRUNCATED;
	} else if (strcmp(words[0], "label") == 0) {
		job->label(profile, words[1], words[2]);
	} else {
		if (strcmp(words[0], "sample") == 0)
			job->sample(profile, stack, depth, &(int64_t){ number(words[1]) }, 1);
		else if (strcmp(words[0], "resolve") == 0)
			resolve(job);
		else if (strcmp(words[0], "own") == 0)
			own_frame(job);
		else if (strcmp(words[0], "shuffle") == 0 && depth)
			shuffle(job, number(words[1]), (size_t)number(words[2]));
		else
			return 0;
		depth = 0;
	}
	return 1;
}

static enum profrun_state summarize(profrun_job *job)
{
	profile = job->profile(job, "stacks",
			       (struct profrun_column[]){ { "n", "count" }, { NULL } });
	resolved =
		job->table(job, "resolved", (struct profrun_column[]){ { "function" }, { NULL } });
	FILE *script = fopen(job->path(job, "script"), "r");
	char line[4096];
	for (int count = 1; script && fgets(line, sizeof line, script); count++) {
		/* The frames keep pointers into the copy. */
		if (!obey(job, strndup(line, strcspn(line, "\n")))) {
			job->caveat(job, "bad_input", "%s:%d: unknown word",
				    job->path(job, "script"), count);
			return PROFRUN_TOOL_FAILED;
		}
	}
	return PROFRUN_OK;
}

PROFRUN_LANE(.name = "replay", .version = "1", .summary = "Replays stacks", .plan = plan,
	     .summarize = summarize);
