/* The words for threads, stacks and activities, which profiles, tables and the timeline share. */
#ifndef PLUGINS_WAIT_LANE_WORDING_H
#define PLUGINS_WAIT_LANE_WORDING_H

#include <profrun/lane.h>

#include "plugins/wait/lane/account.h"

struct wording {
	profrun_job *job;
	const struct log *log;
	char **processes, **threads; /* labels: a name, and an order among namesakes */
	char **causes; /* as frames: "[lock queue_lock]" */
	struct own_function {
		const char *name, *inlined_in;
	} * functions; /* by stack, as they are asked for */
};

void wording_start(struct wording *wording, profrun_job *job, const struct log *log);
void wording_free(struct wording *wording);

/* Leaf first, after the `reserved` that the caller fills. To be freed. */
struct profrun_frame *wording_frames(const struct wording *wording, uint32_t stack,
				     size_t reserved);
/* The innermost function that is the user's own, or NULL for no stack. */
const char *wording_function(struct wording *wording, uint32_t stack);
/* The frame that a stack ends in, such as "[sleep]". NULL for running code. */
const char *wording_leaf(const struct wording *wording, const struct entry_key *key);
/* "`flush_log` sleeping", to be freed. */
char *wording_describe(struct wording *wording, const struct entry_key *key, bool with_quotes);

#endif
