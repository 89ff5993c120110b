/* Reads the launch board, and finds the programs in which the lane's library never started. */
#ifndef LIB_RING_LAUNCHES_H
#define LIB_RING_LAUNCHES_H

#include "lib/ring/launch_board.h"
#include "lib/ring/segment.h"

enum launch_obstacle {
	LAUNCH_STATIC,
	LAUNCH_FOREIGN,
	LAUNCH_SETUID,
	LAUNCH_NOT_PRELOADED, /* or it could not attach the ring */
	LAUNCH_OBSTACLES
};

struct unseen_launch {
	struct ring_pid pid;
	const char *program; /* as its parent named it */
	enum launch_obstacle obstacle;
	const struct launch_history *history;
};

/* The workload itself is the first launch. */
struct launches *launches_new(struct launch_board *board, const struct segment *segment,
			      int workload_pid, const char *program);
/* Call it after every round, since a full board makes the workload wait. */
void launches_take(struct launches *launches, bool last);
void launches_note_arrival(struct launches *launches, struct ring_pid pid, uint64_t time);
/* Steps `launch`, which starts zeroed, to the next. False after the last. */
bool launches_next_unseen(const struct launches *launches, struct unseen_launch *launch);
void launches_free(struct launches *launches);

#endif
