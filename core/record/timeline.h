/* A stored timeline (profrun.timeline/v1), in JSON Lines and gzip. Events are in columns, a few
 * thousand to a line, so that a browser parses a million of them quickly.
 *
 *   {"schema":"profrun.timeline/v1","start_ns":81234000000,"duration_ns":900,"left_out":0}
 *   {"track":0,"pid":7,"tid":8,"process":"server","thread":"worker"}
 *   {"track":1,"pid":7,"tid":0,"process":"server","name":"heap","unit":"bytes"}
 *   {"names":["request","parse"]}
 *   {"frame":0,"function":"main","file":"a.c","line":3}
 *   {"calls":[0],"callers":[0]}
 *   {"events":"span","track":0,"time":[0,100],"duration":[900,50],"name":[0,1]}
 *   {"events":"counter","track":1,"time":[20],"value":[4096]}
 *
 * Each thing is defined before it is used. Tracks, names and frames count from 0. A stack is the
 * number of its leaf's call, counting from 1, with 0 for none. docs/results.md has the rest. */
#ifndef CORE_RECORD_TIMELINE_H
#define CORE_RECORD_TIMELINE_H

#include "core/record/profile.h"
#include "lib/timeline/events.h"

struct timeline_track {
	int64_t pid, tid; /* a tid of 0 is the process as a whole, and a pid of 0 the workload */
	char *process, *thread; /* their names, or NULL */
	char *name; /* NULL for the thread's own track */
	char *unit; /* NULL unless it is a counter, which has a name and no other kind of event */
	unknown_keys *unknown;
};

struct timeline_call {
	uint32_t frame;
	uint32_t caller; /* an earlier call, or 0 */
};

struct timeline {
	int64_t start_ns; /* on CLOCK_MONOTONIC; the events' times count from it */
	int64_t duration_ns;
	int64_t left_out; /* events that thinning removed */
	int64_t whole_from_ns; /* no span of this length or more was among them */
	struct {
		struct timeline_track *items;
		size_t count;
	} tracks;
	struct strlist names;
	struct {
		struct profile_frame *items;
		size_t count;
	} frames;
	struct {
		struct timeline_call *items; /* that of call 1 is the first */
		size_t count;
	} calls;
	struct timeline_events events; /* finished and nested */
	unknown_keys *unknown;
};

enum { TIMELINE_LINE_LIMIT = 16 << 20, TIMELINE_ITEM_LIMIT = 1 << 24 };

/* Checks every number, and that the spans nest, so readers can trust the result. */
struct timeline *timeline_read(const char *path, struct error *error);
bool timeline_write(const char *path, const struct timeline *timeline, struct error *error);
void timeline_free(struct timeline *timeline); /* accepts NULL */

static inline void cleanup_timeline(struct timeline **timeline)
{
	timeline_free(*timeline);
}
#define AUTO_TIMELINE CLEANUP(cleanup_timeline)

/* The part of a kind's events that is on one track. */
struct timeline_event_list timeline_track_events(const struct timeline *timeline,
						 enum timeline_kind kind, size_t track);

#endif
