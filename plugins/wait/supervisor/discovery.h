/* Finds new threads, processes and programs in /proc, where no perf event reports them. Only a
 * thread that has run can have made one. What starts and ends between two ticks is not seen. */
#ifndef PLUGINS_WAIT_SUPERVISOR_DISCOVERY_H
#define PLUGINS_WAIT_SUPERVISOR_DISCOVERY_H

#include "plugins/wait/supervisor/model.h"

/* Starts zeroed. */
struct discovery {
	long latest_id;
	int64_t changed;
};

void discovery_add_root(struct model *model, int pid, int64_t time);
/* Call it after polling_look. What it finds is taken to have started at `time`. */
void discovery_search(struct discovery *discovery, struct model *model, int64_t time);

#endif
