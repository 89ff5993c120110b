/* Records only some allocations, for the option `sample`.
 *
 * Each thread counts bytes down from an exponential draw, and records the allocation at which they
 * run out. A free looks at one byte of a filter to learn that its block was not recorded. Without
 * sampling the countdown stays at 0 and there is no filter, so every call is recorded. */
#ifndef PLUGINS_MEMORY_PRELOAD_SAMPLING_H
#define PLUGINS_MEMORY_PRELOAD_SAMPLING_H

#include <stdatomic.h>

#include "lib/inject/inject.h"

#pragma GCC visibility push(hidden)

enum { SAMPLING_BUCKET_BITS = 14 };

extern INJECT_THREAD_LOCAL size_t sampling_countdown;
/* For each bucket of addresses: not 0 if one of them may be a recorded block. */
extern _Atomic uint8_t *sampling_filter;

bool sampling_start(void);
/* In a forked child, which would else repeat its parent's draws. */
void sampling_reseed(void);
bool sampling_draw(const void *block, size_t size);
void sampling_remember(const void *block);
bool sampling_forget(const void *block);

static inline size_t sampling_bucket(const void *block)
{
	return (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SAMPLING_BUCKET_BITS);
}

/* Before an allocation: true if it is not to be recorded. An empty block counts as one byte. */
static inline bool sampling_skips(size_t size)
{
	if (__builtin_expect(size >= sampling_countdown, 1))
		return false;
	sampling_countdown -= size + 1;
	return true;
}

/* After an allocation that was not skipped. */
static inline bool sampling_takes(const void *block, size_t size)
{
	return __builtin_expect(!sampling_filter, 1) || sampling_draw(block, size);
}

static inline bool sampling_rules_out(const void *block)
{
	return __builtin_expect(!!sampling_filter, 0) &&
	       !atomic_load_explicit(&sampling_filter[sampling_bucket(block)],
				     memory_order_relaxed);
}

/* Before a free that was not ruled out: true if it is to be recorded. */
static inline bool sampling_follows(const void *block)
{
	return __builtin_expect(!sampling_filter, 1) || sampling_forget(block);
}

#pragma GCC visibility pop

#endif
