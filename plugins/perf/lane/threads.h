/* The threads of all executions. Ids differ from one execution to the next, so threads and
 * processes are known by name and order: "cc1", "cc1 #2", ... */
#ifndef PLUGINS_PERF_LANE_THREADS_H
#define PLUGINS_PERF_LANE_THREADS_H

#include <uthash.h>

#include "plugins/perf/capture.h"

/* Sums over all executions. */
struct activity {
	char *key;
	char *process, *thread; /* of a program, its name and NULL */
	int64_t samples, weight, running_ns, blocked_ns, preempted_ns;
	int64_t processes, threads;
	int64_t pid, tid; /* where it was first seen */
	bool follows_exec; /* so an earlier thread has had the same ids */
	bool has_track;
	uint32_t track; /* in the timeline */
	UT_hash_handle hh;
};

struct threads {
	struct activity *each, *programs, *processes;
	struct activity ***of; /* by execution, then by its thread's index */
	size_t execution_count;
};

struct threads threads_merge(const struct capture *capture);
void threads_free(struct threads *threads);

#endif
