/* Runs a function in a forked, time-limited process, which contains a lane's faults. It is no
 * sandbox. The worker answers through shared memory, so a lane may close or reuse any descriptor.
 */
#ifndef CORE_LANE_WORKER_H
#define CORE_LANE_WORKER_H

#include <stdint.h>

#include "lib/base/text.h"

struct worker_message {
	int tag;
	const char *name, *value; /* never NULL */
	int64_t number;
};

struct worker_task {
	void (*run)(void *context); /* in the worker */
	/* In the caller, for each message in order, and only if `run` returned. */
	void (*receive)(void *context, const struct worker_message *message);
	void *context;
	int64_t timeout_ns;
	bool (*cancelled)(void); /* may be NULL */
	struct text *log; /* receives stdout and stderr, capped; may be NULL */
};

enum worker_end {
	WORKER_RETURNED,
	WORKER_REFUSED, /* by worker_quit, as are the next two */
	WORKER_MISUSED,
	WORKER_FLOODED,
	WORKER_CRASHED, /* a signal, or any exit */
	WORKER_TIMED_OUT,
	WORKER_CANCELLED,
	WORKER_NOT_STARTED,
};

/* Unless it returned, `*what` says what the worker did, as in "exited with status 0". */
enum worker_end worker_run(const struct worker_task *task, char **what);

/* These two are for the worker. NULL is sent as "". */
void worker_send(const struct worker_message *message);
_Noreturn void worker_quit(enum worker_end end, const char *format, ...) PRINTF_LIKE(2);

#endif
