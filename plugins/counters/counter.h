/* One event, counted over a target's threads and all that they start. */
#ifndef PLUGINS_COUNTERS_COUNTER_H
#define PLUGINS_COUNTERS_COUNTER_H

#include "lib/perfevent/cores.h"
#include "lib/perfevent/names.h"
#include "lib/proc/tree.h"

struct reading {
	uint64_t count, enabled_ns, running_ns;
};

/* The event on one kind of core. */
struct counter_part {
	const struct core_kind *kind; /* NULL if it is the only part */
	int *fds; /* one for each thread */
	size_t fd_count;
	int failure; /* minus an errno */
	struct reading at_begin, counted;
};

/* Starts zeroed, but for `event`. */
struct counter {
	struct event event;
	struct counter_part parts[CORE_KIND_LIMIT];
	size_t part_count;
	bool user_only;
};

struct counter_request {
	const struct thread_id *threads;
	size_t thread_count;
	const struct core_kind *kinds;
	size_t kind_count;
	bool with_kernel, from_exec;
};

/* Closes what was open before. */
void counter_open(struct counter *counter, const struct counter_request *request);
/* What was counted so far is left out. */
void counter_begin(struct counter *counter);
/* Sets each part's `counted`. */
void counter_end(struct counter *counter);
/* 0 if any part could be opened and read. */
int counter_failure(const struct counter *counter);

#endif
