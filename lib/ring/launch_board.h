/* Where a workload's processes post each program that they start, so that one which the lane's
 * library never enters does not go unnoticed. A lane keeps the board in its own bytes of the ring.
 * The workload's side is launch_hooks.h, and the supervisor's is launches.h. */
#ifndef LIB_RING_LAUNCH_BOARD_H
#define LIB_RING_LAUNCH_BOARD_H

#include "lib/ring/ring.h"

enum { LAUNCH_BOARD_PLACES = 128 };

enum launch_news {
	LAUNCH_BEGUN,
	LAUNCH_FAILED, /* takes back the launch with the same pid and time */
	LAUNCH_ARRIVED /* the library has started in that process */
};

struct posted_launch {
	_Atomic uint32_t state; /* a ring_slot_state */
	uint32_t news;
	struct ring_pid pid;
	uint64_t time;
	char program[RING_PATH];
};

struct launch_board {
	_Atomic uint32_t posted;
	struct posted_launch places[LAUNCH_BOARD_PLACES];
};

#endif
