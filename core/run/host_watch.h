/* Gives a group's records their `host_state_windows`. The host is read between rounds, and seldom:
 * never for each execution. */
#ifndef CORE_RUN_HOST_WATCH_H
#define CORE_RUN_HOST_WATCH_H

#include "core/host/host_state.h"
#include "core/run/group.h"

struct host_watch {
	struct group *group;
	struct host_state start;
	double own_cpu_ns; /* at the start */
};

struct host_watch host_watch_begin(struct group *group);
void host_watch_between_rounds(struct host_watch *watch); /* ends a window that has grown long */
void host_watch_end(struct host_watch *watch);

#endif
