/* When a comparison with no fixed `runs` may look at its data. Each look is another chance of a
 * false alarm, so each spends a share of the error rate, and the shares add up to 1. */
#ifndef CORE_COMPARE_CHECKPOINTS_H
#define CORE_COMPARE_CHECKPOINTS_H

#include <stdint.h>

enum { FIRST_CHECKPOINT = 10, ROUND_LIMIT = 2000 };

/* The share for a look after this many rounds; 0 if none is planned. */
double checkpoint_share(int64_t rounds);
/* What is left for the last look, when time or ROUND_LIMIT ends the rounds. The moment of that look
 * does not depend on which side was ahead, so it may have all that earlier looks did not spend. */
double checkpoint_last_share(int64_t rounds);

/* A lane's rounds cost far more, so there are fewer looks at them, and each gets more. */
enum { LANE_ROUND_LIMIT = 40 };
int64_t checkpoint_next_of_lane(int64_t rounds); /* LANE_ROUND_LIMIT at most */
/* For a look after this many rounds, be it planned or the last. */
double checkpoint_lane_share(int64_t rounds);

#endif
