/* What the tracer and the supervisor share beside the records: the lane's own bytes of the ring. */
#ifndef PLUGINS_MEMORY_SHARED_H
#define PLUGINS_MEMORY_SHARED_H

#include "lib/ring/launch_board.h"

#define RING_VARIABLE "PROFRUN_MEMORY_RING"

enum { LEAST_RELEASE_BYTES = 128 << 10 };

enum { TRACER_REQUESTS = 64, TRACER_ID_TEXT = 130, TRACER_MAX_DEPTH = 1024 };

/* Flags of a ring_image. */
enum {
	IMAGE_OWN_ALLOCATOR = RING_FIRST_LANE_FLAG,
	IMAGE_SANITIZED = RING_FIRST_LANE_FLAG << 1,
	IMAGE_OTHER_ALLOCATOR = RING_FIRST_LANE_FLAG << 2 /* a library other than libc has malloc */
};

/* Moments at which the supervisor must see a process as it is. `value` is as each says. */
enum request_kind {
	REQUEST_RELEASE, /* it is about to give back that many bytes, so this may be its peak */
	REQUEST_EXEC,
	REQUEST_EXIT, /* the lowest address of the thread's stack that is still in use */
	/* A signal that ends it, which came in the middle of an event. The thread does not wait,
	 * and the supervisor sends the signal again. */
	REQUEST_STOP,
	REQUEST_MODULE_ID /* an address in a module that has no build id */
};

enum request_state { REQUEST_FREE, REQUEST_CLAIMED, REQUEST_POSTED, REQUEST_ANSWERED };

/* Enough of a thread's registers to unwind it. */
struct thread_position {
	uint64_t pc, sp, fp;
};

struct posted_request {
	_Atomic uint32_t state;
	uint32_t kind, slot; /* of the image's founder */
	uint64_t value;
	struct thread_position position; /* of the thread, while it waits for the answer */
	uint64_t context_return; /* where the process's coroutines return to, or 0 */
	char module_id[TRACER_ID_TEXT]; /* the answer, or empty */
};

enum tracer_counter {
	TRACER_VERIFIED_STACKS,
	TRACER_MISMATCHED_STACKS,
	TRACER_MISSED_CALLS,
	TRACER_HIDDEN_HEAPS, /* a malloc that the hooks do not stand in front of is in use */
	TRACER_COUNTERS
};

struct tracer_settings {
	uint64_t sample_bytes; /* 0 to record every allocation */
	uint32_t max_depth;
	int stop_signal; /* 0 unless profrun will stop the workload */
	bool verify, portable, records_mappings;
	bool inspects; /* the supervisor takes snapshots and looks for lost blocks */
};

struct tracer_shared {
	struct tracer_settings settings;
	_Atomic uint32_t forks;
	_Atomic uint64_t release_bytes; /* the least that is worth a REQUEST_RELEASE */
	struct posted_request requests[TRACER_REQUESTS];
	_Alignas(64) _Atomic uint64_t counters[TRACER_COUNTERS];
	struct launch_board launches;
};

#endif
