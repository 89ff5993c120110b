/* The timeline: each thread's states, samples and wake-ups, and a track for the critical path. */
#ifndef PLUGINS_WAIT_LANE_TIMELINE_H
#define PLUGINS_WAIT_LANE_TIMELINE_H

#include "plugins/wait/lane/walk.h"
#include "plugins/wait/lane/wording.h"

struct wait_timeline {
	const struct wording *wording;
	const struct walk *walk;
	profrun_set *set;
	uint32_t *tracks, path_track; /* `tracks` by thread, plus 1 */
	struct interval stretch; /* of the path, which may yet grow backwards */
};

/* It has the walk report the path to it. */
void wait_timeline_start(struct wait_timeline *timeline, const struct wording *wording,
			 struct walk *walk);
void wait_timeline_add(struct wait_timeline *timeline, const struct interval *interval);
void wait_timeline_finish(struct wait_timeline *timeline);

#endif
