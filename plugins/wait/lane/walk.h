/* Walks the critical path, and sums every thread's time on the way.
 *
 * The walk starts at the end, in the thread that ended the workload. While that thread ran or
 * waited for a CPU, the time is its own. Where another thread woke it, the walk goes on in that
 * thread, from the moment of the wake-up. A wait that was ended from outside is the waiter's own.
 * One whose end is not known stays on the path too, and counts as unexplained. So each moment is
 * charged exactly once, and the parts sum to the wall time.
 *
 * One brief wait must not hand all earlier time to a background thread, so in some cases the walk
 * returns to the waiter: see time_to_return. */
#ifndef PLUGINS_WAIT_LANE_WALK_H
#define PLUGINS_WAIT_LANE_WALK_H

#include "plugins/wait/lane/account.h"

struct walked_thread {
	struct interval interval; /* the earliest that has been read */
	uint32_t next_sample; /* the stack, if no wait lies between */
	int64_t path_ns;
};

struct walk {
	const struct log *log;
	int64_t start, end; /* only this time is counted */
	/* Told of each stretch of the path, the latest first. May be NULL. */
	void (*on_path)(void *context, const struct interval *interval, int64_t start, int64_t end);
	void *context;

	struct account all, path;
	struct entry *stand_ins;
	/* Time waited for locks, by `cause` and `call`, with the releaser's call as `stack`. */
	struct entry *releases;
	struct entry *wait_counts; /* on locks, by `cause` and `stack`, as `ns` */
	struct walked_thread *threads;
	uint32_t thread; /* where the walk is */
	struct interval left; /* the wait from which it went to that thread */
	int64_t time;
	unsigned hops; /* since its time last moved */
};

/* `thread` is the one in which the path ends. */
void walk_start(struct walk *walk, const struct log *log, int64_t start, int64_t end,
		uint32_t thread);
/* Intervals must come in the reverse of the log's order. */
void walk_add(struct walk *walk, const struct interval *interval);
void walk_finish(struct walk *walk);
void walk_free(struct walk *walk);

#endif
