/* The names in a capture, for its writer and its reader. */
#ifndef PLUGINS_PERF_CAPTURE_FIELDS_H
#define PLUGINS_PERF_CAPTURE_FIELDS_H

#include "plugins/perf/capture.h"

#define CAPTURE_SCHEMA "profrun.perf/v1"

/* An int64_t member of a struct. A NULL name ends the array. */
struct capture_field {
	const char *name;
	size_t offset;
	bool is_optional; /* older captures lack it */
};

#define CAPTURE_FIELD(type, member) \
	{ \
#member, offsetof(struct type, member) \
	}

static const struct capture_field execution_fields[] = {
	CAPTURE_FIELD(capture_execution, stack_bytes),
	CAPTURE_FIELD(capture_execution, buffer_bytes),
	CAPTURE_FIELD(capture_execution, lost_samples),
	CAPTURE_FIELD(capture_execution, lost_records),
	CAPTURE_FIELD(capture_execution, throttles),
	CAPTURE_FIELD(capture_execution, user_ns),
	CAPTURE_FIELD(capture_execution, system_ns),
	{ "ended_tasks", offsetof(struct capture_execution, ended_tasks), true },
	{ "first_periods_ns", offsetof(struct capture_execution, first_periods_ns), true },
	{ NULL },
};

static const struct capture_field thread_fields[] = {
	CAPTURE_FIELD(capture_thread, pid),
	CAPTURE_FIELD(capture_thread, tid),
	CAPTURE_FIELD(capture_thread, process),
	CAPTURE_FIELD(capture_thread, running_ns),
	CAPTURE_FIELD(capture_thread, blocked_ns),
	CAPTURE_FIELD(capture_thread, preempted_ns),
	{ NULL },
};

static const struct capture_field stack_fields[] = {
	CAPTURE_FIELD(capture_stack, thread),
	CAPTURE_FIELD(capture_stack, samples),
	CAPTURE_FIELD(capture_stack, weight),
	{ NULL },
};

static const char *const stack_end_names[] = { [STACK_TOO_DEEP] = "too_deep",
					       [STACK_UNREADABLE] = "unreadable",
					       [STACK_ALTERNATE] = "alternate_stack",
					       [STACK_GO_RUNTIME] = "go_runtime",
					       [STACK_NO_RULE] = "no_rule" };

#endif
