/* Looks into the workload's processes from outside, for what their records cannot tell.
 *
 * It takes snapshots of the resident set (snapshot.h) as that nears its peak, and searches each
 * process for lost blocks (lost.h) when that exits. A process asks for this through the ring, and
 * waits, at the moments that polling would miss. All that is found goes into the trace. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_INSPECTOR_H
#define PLUGINS_MEMORY_SUPERVISOR_INSPECTOR_H

#include "lib/base/clock.h"
#include "lib/ring/drain.h"
#include "lib/trace/store.h"
#include "plugins/memory/shared.h"
#include "plugins/memory/supervisor/address_space.h"
#include "plugins/memory/supervisor/analysis.h"
#include "plugins/memory/supervisor/feed.h"

/* An image that is running. */
struct inspected {
	struct inspected *prev, *next;
	uint32_t number;
	struct ring_pid own_pid; /* as it knows itself */
	int pid, tid; /* in the supervisor's namespace, with a living thread; 0 if not found */
	size_t thread_count; /* when it was last located */
	uint64_t family;
	uint32_t flags;
	uint64_t resident_bytes; /* by the kernel's count, when last polled */
	uint64_t unlisted_bytes; /* how many of those the last snapshot left out */
	uint64_t tracer_bytes;
	uint64_t context_return; /* this and the next are from its last request */
	struct thread_position position;
	bool was_searched;
};

#define LEAST_POLL_NS NS_PER_MS

/* When to take the next snapshot. Times are on CLOCK_MONOTONIC. */
struct snapshot_schedule {
	uint64_t best_bytes, high_water_bytes, polled_bytes, highest_heap_bytes;
	/* Of the youngest program in the last snapshot, as a guess for the next to start. */
	uint64_t usual_unlisted_bytes, usual_tracer_bytes;
	int64_t taken_ns, cost_ns, next_poll_ns, grew_ns;
};

/* The caller sets the first six, and the rest starts zeroed. */
struct inspector {
	const struct segment *segment;
	struct tracer_settings settings;
	struct analysis *analysis;
	struct feed feed;
	int first_pid; /* of the workload */
	struct drain *drain;

	struct inspected *images; /* oldest first */
	struct snapshot_schedule schedule;
	uint32_t askers[TRACER_REQUESTS]; /* the image behind each answered request */
	char *obstacle; /* why the first search that failed did so, and the remedy */
	char *unreadable; /* a program whose resident set could not be read */
	char *direct_caller; /* a module that calls an allocator by a name that has no hook */
	struct index modules_checked;
};

void inspector_add(struct inspector *inspector, uint32_t number, const struct ring_image *image);
void inspector_remove(struct inspector *inspector, uint32_t number);
/* Call it after each round. True if the first process is about to end. */
bool inspector_step(struct inspector *inspector);
/* Adds its notes to the trace, and frees what it holds. */
void inspector_finish(struct inspector *inspector);

/* For inspector.c and resident_watch.c. */

static inline struct tracer_shared *inspector_shared(const struct inspector *inspector)
{
	return ring_lane_bytes(inspector->segment->ring, &inspector->segment->settings);
}

/* Finds the image's pid and a living thread. */
bool inspector_locate(struct inspected *image);
bool inspector_open_space(struct inspector *inspector, struct inspected *image,
			  struct address_space *space, enum space_detail detail);
bool resident_watch_is_alive(const struct inspected *image);
void resident_watch_poll(struct inspector *inspector);
/* The image is about to give back that many bytes; with 0, all that it has. */
void resident_watch_release(struct inspector *inspector, struct inspected *image, uint64_t bytes);
void resident_watch_forget(struct inspector *inspector, const struct inspected *ended);

#endif
