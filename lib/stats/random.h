/* Seeded random numbers (SplitMix64): the same seed gives the same sequence on every host. */
#ifndef LIB_STATS_RANDOM_H
#define LIB_STATS_RANDOM_H

#include <stddef.h>
#include <stdint.h>

struct random {
	uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
	uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

/* In [0, 1). */
static inline double random_unit(struct random *random)
{
	return (double)(random_next(random) >> 11) * 0x1p-53;
}

static inline size_t random_below(struct random *random, size_t bound)
{
	return (size_t)(random_unit(random) * (double)bound);
}

/* Fills `order` with 0 to count - 1, shuffled. */
static inline void random_order(struct random *random, size_t *order, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t other = random_below(random, i + 1);
		order[i] = i;
		order[i] = order[other];
		order[other] = i;
	}
}

#endif
