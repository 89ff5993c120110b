/* A stored stack profile (profrun.profile/v1), in JSON Lines so that it streams:
 *
 *   {"schema":"profrun.profile/v1","columns":[{"name":"samples","unit":"count","better":"lower"}]}
 *   {"frame":0,"function":"f","file":"a.c","line":3,"module":"/bin/a","offset":4660,"inlined":true}
 *   {"stack":[0,1],"values":[7],"labels":{"thread":"main"},"truncated":true}
 *   {"stack":[2],"shared":1,"values":[3]}
 *
 * Frames count from 0 and come before the stacks that use them. Stacks are leaf first, with one
 * self value for each column. A stack goes on with the `shared` outermost frames of the one before.
 * Only `function` is always there in a frame. */
#ifndef CORE_RECORD_PROFILE_H
#define CORE_RECORD_PROFILE_H

#include "core/record/frame.h"
#include "core/record/summary.h"

struct profile_column {
	char *name, *unit, *better;
	bool partial, upper_bound;
};

struct profile_stack {
	uint32_t *frames; /* leaf first */
	size_t depth;
	int64_t *values;
	struct pairs labels;
	bool truncated; /* the outermost callers are missing */
};

struct profile {
	struct profile_column *columns;
	size_t column_count;
	struct profile_frame *frames;
	size_t frame_count;
	struct profile_stack *stacks;
	size_t stack_count;
	uint32_t *all_frames; /* the stacks point into these two */
	int64_t *all_values;
};

enum {
	PROFILE_LINE_LIMIT = 16 << 20,
	PROFILE_COLUMN_LIMIT = 256,
	PROFILE_DEPTH_LIMIT = 1 << 20, /* this and the next count shared frames too */
	PROFILE_TOTAL_DEPTH_LIMIT = 1 << 29
};

/* Checks every index and count, and that no sum within a column can overflow, so readers can trust
 * the result. There is at least one column. A stack may be empty. */
struct profile *profile_read(const char *path, struct error *error);
/* The same in far less time and memory, for a ranking: each stack is only its leaf and that one's
 * caller, with no labels, and most that are then equal are summed. In a profile of allocations, the
 * two are the site and its caller. */
struct profile *profile_read_leaves(const char *path, struct error *error);

/* A stack as it is read. It lives until the next. */
struct streamed_stack {
	const int64_t *path; /* its frames, outermost first */
	size_t depth;
	size_t shared; /* at least this many are those of the stack before */
	const int64_t *values;
	struct json_object *labels; /* or NULL */
	bool truncated;
};

/* `profile` has the columns, and the frames so far. Gives what is wrong, or NULL to go on. */
typedef const char *stack_visitor(const struct profile *profile, const struct streamed_stack *stack,
				  void *context);
/* Passes each stack to `visit` and keeps none, so the result has only columns and frames. */
struct profile *profile_stream(const char *path, stack_visitor *visit, void *context,
			       struct error *error);
void profile_free(struct profile *profile); /* accepts NULL */

static inline void cleanup_profile(struct profile **profile)
{
	profile_free(*profile);
}
#define AUTO_PROFILE CLEANUP(cleanup_profile)

/* The file that an entry of a summary's `profiles` names. One that was cut at the end of a line
 * would read as whole, so a file shorter than it was written is an error. */
char *summary_profile_path(const char *run_directory, const struct summary_profile *entry,
			   struct error *error);
struct profile *summary_profile_read(const char *run_directory, const struct summary_profile *entry,
				     struct error *error);
int64_t profile_total(const struct profile *profile, size_t column);

/* Whether it is of libc or of a language's standard library, and so not the user's own. */
bool profile_frame_is_runtime(const struct profile_frame *frame);
/* Allocations are ranked by their site, the first frame of the user's own code. For a profile of
 * those, this gives by frame number whether a frame is passed over. For any other it gives NULL. */
bool *profile_runtime_frames(const struct profile *profile);

#endif
