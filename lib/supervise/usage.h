/* What the supervisors of the counters and perf lanes share. */
#ifndef LIB_SUPERVISE_USAGE_H
#define LIB_SUPERVISE_USAGE_H

#include "lib/supervise/supervise.h"

/* The kernel's own accounts of every process of the workload that has ended, from its exec on. */
struct usage {
	int64_t user_ns, system_ns, minor_faults, major_faults, context_switches;
};

/* As supervise_start, but exits on failure. Orphans are adopted, so that their usage counts, and
 * the supervisor may then open as many files as the hard limit allows. */
void watch_start(struct supervised *child, char *const *argv, void (*in_child)(void *context),
		 void *context);
struct usage watch_usage(void);

#endif
