/* Reads a blocked thread from outside: its system call from /proc, and its stack from its memory.
 * That needs no privilege, signal or stop. Each wait is probed once, at the first tick that meets
 * it, so short waits are sampled in proportion to their length. */
#ifndef PLUGINS_WAIT_SUPERVISOR_PROBE_H
#define PLUGINS_WAIT_SUPERVISOR_PROBE_H

#include "plugins/wait/supervisor/model.h"
#include "plugins/wait/supervisor/sockets.h"

/* Starts zeroed, but for the model. */
struct prober {
	struct model *model;
	struct sockets sockets;
	struct module_functions *functions;
	uint64_t known_ends[256]; /* by a hash: pipes and sockets whose holders were looked for */
	struct call_stack stack;
	unsigned char *copy;
};

/* For a thread that was just seen in that call. The caller adds the result to the model. */
struct probe *probe_task(struct prober *prober, struct task *task, const struct system_call *call,
			 const struct schedule_counts *counts);
/* Probes each wait that the model knows of and that has not been probed. */
void probe_new_waits(struct prober *prober);
/* Notes who holds each lock that is waited for, and reads new programs' command lines. */
void probe_holders_and_commands(struct prober *prober);
void prober_free(struct prober *prober);

#endif
