#include "core/compare/checkpoints.h"

#include "lib/base/alloc.h"

enum { SHARES = 20 };
static const int64_t checkpoints[] = { FIRST_CHECKPOINT, 20, 30, 50, 80, 120, 200, 320, 500, 1000 };

double checkpoint_share(int64_t rounds)
{
	for (size_t i = 0; i < COUNT_OF(checkpoints); i++)
		if (checkpoints[i] == rounds)
			return 1.0 / SHARES;
	return 0;
}

double checkpoint_last_share(int64_t rounds)
{
	int left = SHARES;
	for (size_t i = 0; i < COUNT_OF(checkpoints); i++)
		left -= checkpoints[i] < rounds;
	return (double)left / SHARES;
}

int64_t checkpoint_next_of_lane(int64_t rounds)
{
	return rounds < FIRST_CHECKPOINT       ? FIRST_CHECKPOINT
	       : rounds < LANE_ROUND_LIMIT / 2 ? LANE_ROUND_LIMIT / 2
					       : LANE_ROUND_LIMIT;
}

double checkpoint_lane_share(int64_t rounds)
{
	return rounds < FIRST_CHECKPOINT ? 1 : rounds < LANE_ROUND_LIMIT / 2 ? 0.5 : 0.25;
}
