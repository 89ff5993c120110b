/* Follows threads through /proc alone: where perf events are denied, and while switch records
 * would cost too much. The scheduler's own counts say how long a thread was awake between two
 * ticks, so sums are right. Where in that gap it woke or blocked is an estimate. */
#ifndef PLUGINS_WAIT_SUPERVISOR_POLLING_H
#define PLUGINS_WAIT_SUPERVISOR_POLLING_H

#include "plugins/wait/supervisor/probe.h"

/* Reads each thread's counts, and probes new waits. */
void polling_look(struct prober *prober);
/* Adds the changes of state that the look found, up to `now`. Call it once the other sources have
 * been drained, since what they tell places a wake-up better. With `finds_exits` it also adds the
 * ends of threads. */
void polling_add_states(struct model *model, int64_t now, bool finds_exits);

#endif
