/* The supervisor's end of preload/channel.h. The workload can write anywhere in the channel, so
 * nothing in it is trusted. */
#ifndef PLUGINS_WAIT_SUPERVISOR_CALLS_H
#define PLUGINS_WAIT_SUPERVISOR_CALLS_H

#include "plugins/wait/supervisor/model.h"

struct calls {
	struct call_channel *channel; /* NULL if there is none */
	int fd;
	uint64_t tail;
	bool is_stalled; /* at a message that was still being written */
};

/* Before the workload is started, which finds the channel through a variable. */
void calls_open(struct calls *calls);
void calls_drain(struct calls *calls, struct model *model);
void calls_close(struct calls *calls);

#endif
