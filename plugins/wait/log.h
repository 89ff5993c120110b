/* The wait lane finds where wall time goes, and which of it held the workload up.
 *
 * A supervisor (supervisor/) follows every thread from outside and cuts its life into intervals:
 * running, waiting for a CPU, or blocked. For a blocked one it learns the stack, what was waited
 * on, and which thread ended the wait. It writes the intervals to a file as they end, so that its
 * memory does not grow with the length of the run. The lane (lane/) reads that file once,
 * backwards, which is the direction in which a critical path is walked.
 *
 * This header is the format between the two. Both files are temporary, and are read by the build
 * that wrote them, so they hold native structs. Everything is numbered from 1, and 0 is "none". */
#ifndef PLUGINS_WAIT_LOG_H
#define PLUGINS_WAIT_LOG_H

#include <stdint.h>

#include "lib/base/error.h"

enum wait_kind {
	WAIT_UNKNOWN,
	WAIT_MUTEX,
	WAIT_RWLOCK,
	WAIT_CONDITION,
	WAIT_SEMAPHORE,
	WAIT_BARRIER,
	WAIT_FUTEX,
	WAIT_THREAD,
	WAIT_CHILD,
	WAIT_SLEEP,
	WAIT_SIGNAL,
	WAIT_PIPE,
	WAIT_SOCKET,
	WAIT_FILE,
	WAIT_SYNC,
	WAIT_FILE_LOCK,
	WAIT_POLL,
	WAIT_PAGE_FAULT,
	WAIT_SYSTEM_CALL,
	WAIT_KIND_COUNT
};

static inline bool wait_is_on_lock(enum wait_kind kind)
{
	return kind == WAIT_MUTEX || kind == WAIT_RWLOCK;
}

enum interval_type { INTERVAL_RUNNING, INTERVAL_PREEMPTED, INTERVAL_BLOCKED, INTERVAL_SAMPLE };

/* What ended a wait. Outside means a timer, a device or a process that is not the workload's. */
enum ending { ENDING_UNKNOWN, ENDING_OUTSIDE, ENDING_THREAD };

/* Whether a wait ran out its own time, and if so whether the last to do so had its stack. */
enum expiry { EXPIRY_NONE, EXPIRY_ONCE, EXPIRY_AGAIN };

/* The file holds these in order of `end`, and a thread's intervals touch. A CPU sample is an
 * interval of no length. Times are CLOCK_MONOTONIC. */
struct interval {
	int64_t start, end;
	int64_t woken; /* blocked until then, and waiting for a CPU from then on */
	/* A sample stands for this much CPU time. A wait that a probe happened to meet stands for
	 * this much time in waits that were too short to be met. */
	uint32_t weight;
	uint32_t thread, stack;
	uint32_t cause; /* what it waited on */
	uint32_t call; /* a stack of one frame: the caller of a wrapped function */
	uint32_t waker, waker_call;
	uint32_t holding; /* the cause of a lock that this thread held while another wanted it */
	uint8_t type, ending, expiry;
};

/* One program image: an exec starts another. */
struct log_process {
	int64_t pid, start, end;
	char *name, *command;
};

struct log_thread {
	int64_t tid, start, end;
	uint32_t process, creator;
	char *name;
};

struct log_cause {
	uint32_t kind;
	char *name; /* of the object or file, or NULL */
};

struct log_site {
	uint64_t offset;
	char *module, *build_id, *function;
};

struct log_stack {
	uint32_t depth, is_cut;
	uint32_t *sites; /* leaf first */
};

/* How often a wrapped call found a lock taken. */
struct log_contention {
	uint32_t cause, call;
	int64_t count;
};

struct log_totals {
	int64_t start, end; /* of what was watched */
	uint32_t last_thread; /* the one that ended the workload, if it did end */
	int64_t polled_ns; /* time in which states were sampled, and not recorded at each switch */
	int64_t probes, hidden_probes, lost_records;
	bool has_events, has_wakings, has_kernel_samples;
};

/* The arrays start with an unused item. */
struct log {
	struct log_totals totals;
	char *failure; /* why there is no evidence, or NULL */
	struct log_process *processes;
	struct log_thread *threads;
	struct log_cause *causes;
	struct log_site *sites;
	struct log_stack *stacks;
	struct log_contention *contentions;
	size_t process_count, thread_count, cause_count, site_count, stack_count, contention_count;
};

void log_start(struct log *log);
bool log_write(struct log *log, const char *path, struct error *error);
/* Checks every number that refers to another item. */
bool log_read(struct log *log, const char *path, struct error *error);
bool log_accepts(const struct log *log, const struct interval *interval);
void log_free(struct log *log);

#endif
