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

/* For a lane's declaration: the metric of each event that is no clock. "r*" are the raw ones. */
#define EVENT_METRIC(name) \
	{ \
		name, "count", PROFRUN_LOWER \
	}
#define EVENT_METRICS \
	EVENT_METRIC("page_faults"), EVENT_METRIC("minor_faults"), EVENT_METRIC("major_faults"), \
		EVENT_METRIC("context_switches"), EVENT_METRIC("cpu_migrations"), \
		EVENT_METRIC("alignment_faults"), EVENT_METRIC("emulation_faults"), \
		EVENT_METRIC("cycles"), EVENT_METRIC("instructions"), EVENT_METRIC("branches"), \
		EVENT_METRIC("branch_misses"), EVENT_METRIC("cache_references"), \
		EVENT_METRIC("cache_misses"), EVENT_METRIC("bus_cycles"), \
		EVENT_METRIC("ref_cycles"), EVENT_METRIC("stalled_cycles_frontend"), \
		EVENT_METRIC("stalled_cycles_backend"), EVENT_METRIC("l1_dcache_*"), \
		EVENT_METRIC("l1_icache_*"), EVENT_METRIC("llc_*"), EVENT_METRIC("dtlb_*"), \
		EVENT_METRIC("itlb_*"), EVENT_METRIC("branch_load*"), \
		EVENT_METRIC("branch_store*"), EVENT_METRIC("branch_prefetch*"), \
		EVENT_METRIC("node_*"), EVENT_METRIC("r*")

/* Letter case is ignored, and '_' equals '-'. "r01c2" is a raw event. The error suggests a name. */
bool event_find(const char *name, struct event *event, struct error *error);

bool event_is_clock(const struct event *event);
bool event_is_hardware(const struct event *event);
/* It happens only in the kernel, so that in user mode it silently counts nothing. */
bool event_needs_kernel(const struct event *event);

#endif
