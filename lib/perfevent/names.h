/* Perf events by the names that `perf list` gives them. */
#ifndef LIB_PERFEVENT_NAMES_H
#define LIB_PERFEVENT_NAMES_H

#include <stdint.h>

#include "lib/base/error.h"

struct event {
	char name[32]; /* the usual one of its aliases: "page-faults" */
	char metric[36]; /* "page_faults"; a clock's ends in "_ns" */
	uint32_t type;
	uint64_t config;
};

/* Letter case is ignored, and '_' equals '-'. "r01c2" is a raw event. The error suggests a name. */
bool event_find(const char *name, struct event *event, struct error *error);

bool event_is_clock(const struct event *event);
bool event_is_hardware(const struct event *event);
/* It happens only in the kernel, so that in user mode it silently counts nothing. */
bool event_needs_kernel(const struct event *event);

#endif
