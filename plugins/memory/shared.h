/* What the tracer and the supervisor share beside the records: the lane's own bytes of the ring. */
#ifndef PLUGINS_MEMORY_SHARED_H
#define PLUGINS_MEMORY_SHARED_H

#include "lib/ring/ring.h"

#define RING_VARIABLE "PROFRUN_MEMORY_RING"

enum { TRACER_LAUNCHES = 128, TRACER_MAX_DEPTH = 1024 };

/* Flags of a ring_image. */
enum { IMAGE_OWN_ALLOCATOR = RING_FIRST_LANE_FLAG, IMAGE_SANITIZED = RING_FIRST_LANE_FLAG << 1 };

/* A program that is being started, and so should soon appear as an image. */
struct posted_launch {
	_Atomic uint32_t state; /* a ring_slot_state */
	uint32_t failed; /* takes back the launch with the same pid and time */
	struct ring_pid pid;
	uint64_t time;
	char program[RING_PATH];
};

enum tracer_counter {
	TRACER_VERIFIED_STACKS,
	TRACER_MISMATCHED_STACKS,
	TRACER_MISSED_CALLS,
	TRACER_COUNTERS
};

struct tracer_settings {
	uint32_t max_depth;
	bool verify, portable;
};

struct tracer_shared {
	struct tracer_settings settings;
	_Atomic uint32_t launches_posted, forks;
	_Alignas(64) _Atomic uint64_t counters[TRACER_COUNTERS];
	struct posted_launch launches[TRACER_LAUNCHES];
};

#endif
