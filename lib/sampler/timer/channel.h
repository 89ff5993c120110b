/* The memory that the timer library shares with the sampler: a pool of slots. Any thread of any
 * process claims a free one, fills it and marks it ready. Nobody waits, so this works in a signal
 * handler, and a process that is killed half way costs one slot. */
#ifndef LIB_SAMPLER_TIMER_CHANNEL_H
#define LIB_SAMPLER_TIMER_CHANNEL_H

#include <stdatomic.h>
#include <stddef.h>

#include "lib/unwind/registers.h"

#define TIMER_LIBRARY "libprofrun-timer.so"
#define CHANNEL_VARIABLE "PROFRUN_SAMPLE_CHANNEL"

enum { CHANNEL_SLOT_LIMIT = 8192, SLOT_LEAST_BYTES = 16 << 10 };
enum slot_state { SLOT_FREE, SLOT_CLAIMED, SLOT_READY };

/* A slot is a sample, or else a piece of /proc/self/maps. */
enum slot_flag { SLOT_MAPS = 1, SLOT_FIRST = 2, SLOT_LAST = 4 };

struct slot {
	uint64_t sequence, image;
	int32_t pid, tid;
	uint32_t flags, size;
	char program[16], thread_name[16];
	uint64_t time, cpu_ns;
	uint64_t registers[REGISTER_COUNT];
	unsigned char data[];
};

struct channel_shape {
	uint32_t slot_count, stack_bytes, data_bytes; /* multiples of 8 */
	int64_t period_ns;
};

struct channel {
	struct channel_shape shape;
	_Atomic uint64_t sequence;
	_Atomic uint32_t images, lost;
	_Atomic uint32_t states[CHANNEL_SLOT_LIMIT];
	/* The slots follow. */
};

static inline size_t channel_slot_offset(const struct channel_shape *shape, size_t index)
{
	return sizeof(struct channel) + index * (sizeof(struct slot) + shape->data_bytes);
}

static inline size_t channel_bytes(const struct channel_shape *shape)
{
	return channel_slot_offset(shape, shape->slot_count);
}

static inline struct slot *channel_slot(struct channel *channel, const struct channel_shape *shape,
					size_t index)
{
	return (struct slot *)((char *)channel + channel_slot_offset(shape, index));
}

#endif
