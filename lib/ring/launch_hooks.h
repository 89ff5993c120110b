/* Stands in front of libc's ways to start a program, and posts each launch on the lane's board. */
#ifndef LIB_RING_LAUNCH_HOOKS_H
#define LIB_RING_LAUNCH_HOOKS_H

#include "lib/ring/launch_board.h"

#pragma GCC visibility push(hidden)

/* For a lane whose processes may have no image, as they write nothing. */
void launch_post_arrival(struct launch_board *board);

/* The lane defines these. The first connects if need be, and gives NULL without a supervisor. */
struct launch_board *lane_launch_board(void);
void lane_before_exec(void);
extern const char lane_ring_variable[];

#pragma GCC visibility pop

#endif
