/* The kernel's record of each wake-up, which only a privileged user may have. */
#ifndef PLUGINS_WAIT_SUPERVISOR_WAKINGS_H
#define PLUGINS_WAIT_SUPERVISOR_WAKINGS_H

#include "lib/perfevent/ring_set.h"
#include "lib/supervise/supervise.h"
#include "plugins/wait/supervisor/model.h"

/* Starts zeroed. */
struct wakings {
	struct perf_event_attr attr;
	struct ring_set rings;
	bool is_open;
	size_t woken_at; /* where the tracepoint's data holds the id of the thread that is woken */
};

void wakings_open(struct wakings *wakings, const struct supervised *target);
void wakings_drain(struct wakings *wakings, struct model *model);
void wakings_close(struct wakings *wakings);

#endif
