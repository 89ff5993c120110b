/* The perf lane's capture: what the sampler kept of each execution. It is JSON Lines in gzip, one
 * member an execution; docs/lanes/perf.md gives the format. */
#ifndef PLUGINS_PERF_CAPTURE_H
#define PLUGINS_PERF_CAPTURE_H

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/unwind/stack.h"

enum {
	CAPTURE_LINE_LIMIT = 1 << 20,
	CAPTURE_BYTES_LIMIT = 1 << 30, /* uncompressed */
};

#define TIMED_DURATION_LIMIT_NS (INT64_C(1) << 42) /* before any thinning */

struct capture_module {
	char *path, *build_id;
};

struct capture_site {
	int64_t module;
	uint64_t offset;
	char *function; /* of generated code or the kernel, or NULL */
};

struct capture_thread {
	char *name, *program;
	int64_t pid, tid;
	int64_t process; /* counts program images, in the order that they started */
	int64_t running_ns, blocked_ns, preempted_ns;
};

struct capture_stack {
	uint32_t *sites; /* leaf first */
	size_t depth;
	int64_t thread, samples;
	int64_t weight; /* in the event's unit */
	enum stack_end end;
	bool guessed; /* some caller was found without an unwind table */
};

struct capture_timed {
	int64_t time_ns, duration_ns; /* stored to the microsecond */
	size_t stack;
};

struct capture_execution {
	char *event;
	char *failure; /* why nothing was sampled, or NULL */
	bool imported; /* from `perf record`, which tells nothing of the time not sampled */
	bool timer; /* sampled by CPU timers, and not by perf events */
	bool kernel; /* time in the kernel was sampled */
	bool switches; /* the threads' times were recorded */
	bool switched_often; /* so the rate was lowered, and the threads' times were given up */
	int64_t ended_tasks, first_periods_ns; /* see struct sampler_outcome */
	int64_t stack_bytes, buffer_bytes;
	int64_t lost_samples, lost_records, throttles;
	int64_t user_ns, system_ns;

	struct capture_module *modules;
	struct capture_site *sites;
	struct capture_thread *threads;
	struct capture_stack *stacks;
	struct capture_timed *timed; /* in order of time */
	size_t module_count, site_count, thread_count, stack_count, timed_count;
};

struct capture {
	struct capture_execution *executions;
	size_t count;
	bool cut; /* the file ends inside a further execution */
};

bool capture_append(const char *path, const struct capture_execution *execution,
		    struct error *error);
void capture_execution_free(struct capture_execution *execution);

/* Checks every index, that all executions sampled one event, and that no sum can overflow. */
bool capture_read(struct capture *capture, const char *path, struct error *error);
void capture_free(struct capture *capture);

#endif
