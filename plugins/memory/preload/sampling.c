#include "plugins/memory/preload/sampling.h"

#include <math.h>
#include <sys/mman.h>

#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/session.h"

/* A bucket's byte has a bit for each of its places. One that has overflowed keeps that bit for
 * ever, and all its frees are recorded. */
enum { BUCKETS = 1 << SAMPLING_BUCKET_BITS, PLACES = 7, OVERFLOWED = 1 << PLACES };

/* A forked child keeps it, since it may free the blocks that it inherits. */
static struct recorded_blocks {
	_Atomic uint8_t filter[BUCKETS];
	_Atomic(const void *) blocks[BUCKETS][PLACES];
} * recorded;

INJECT_THREAD_LOCAL size_t sampling_countdown;
_Atomic uint8_t *sampling_filter;
static INJECT_THREAD_LOCAL uint64_t random_state;

bool sampling_start(void)
{
	recorded = next.mmap(NULL, sizeof *recorded, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (recorded != MAP_FAILED)
		sampling_filter = recorded->filter;
	return sampling_filter;
}

void sampling_reseed(void)
{
	random_state = sampling_countdown = 0;
}

/* SplitMix64. */
static uint64_t next_random(void)
{
	uint64_t bits = random_state += UINT64_C(0x9e3779b97f4a7c15);
	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

/* Minus the logarithm of a uniform number, to 7 digits. The tracer must not load libm. */
static double next_exponential(void)
{
	uint64_t bits = next_random() | 1;
	int halvings = __builtin_clzll(bits);
	double fraction = (double)(bits << halvings) * 0x1p-64; /* from 1/2 to 1 */
	double ratio = (1 - fraction) / (1 + fraction), power = ratio, sum = 0;
	for (int odd = 1; odd < 15; odd += 2, power *= ratio * ratio)
		sum += power / odd;
	return halvings * M_LN2 + 2 * sum;
}

static void restart_countdown(void)
{
	sampling_countdown = (size_t)(next_exponential() * (double)session.settings.sample_bytes);
}

bool sampling_draw(const void *block, size_t size)
{
	if (!random_state) {
		random_state = ring_now(&ring_link.settings) ^ (uintptr_t)&random_state << 16;
		restart_countdown();
		if (sampling_skips(size))
			return false;
	}
	restart_countdown();
	sampling_remember(block);
	return true;
}

void sampling_remember(const void *block)
{
	size_t bucket = sampling_bucket(block);
	unsigned place = 0;
	while (place < PLACES && !atomic_compare_exchange_strong(&recorded->blocks[bucket][place],
								 &(const void *){ NULL }, block))
		place++;
	recorded->filter[bucket] |= (uint8_t)(1 << place);
}

bool sampling_forget(const void *block)
{
	size_t bucket = sampling_bucket(block);
	for (unsigned place = 0; place < PLACES; place++) {
		if (recorded->blocks[bucket][place] == block) {
			recorded->filter[bucket] &= (uint8_t) ~(1 << place);
			recorded->blocks[bucket][place] = NULL;
			return true;
		}
	}
	return recorded->filter[bucket] & OVERFLOWED;
}
