/* A CPU with two kinds of core has a set of counters, a PMU, for each. An event that follows a
 * thread counts only while the thread is on its own kind. */
#ifndef LIB_PERFEVENT_CORES_H
#define LIB_PERFEVENT_CORES_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

#define PMU_FOLDER "/sys/bus/event_source/devices"

enum { CORE_KIND_LIMIT = 4 };

struct core_kind {
	char name[32]; /* "cpu_core", "cpu_atom" */
	uint32_t type;
};

/* Gives how many there are, by name. With one kind of core, that may be 0. */
size_t cores_list(const char *pmu_folder, struct core_kind kinds[CORE_KIND_LIMIT]);
/* Makes a hardware, cache or raw event count on that kind of core. */
void cores_aim(struct perf_event_attr *attr, const struct core_kind *kind);

#endif
