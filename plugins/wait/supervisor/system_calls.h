/* Tells from a blocked system call what it waits on, until when, and who could end the wait. */
#ifndef PLUGINS_WAIT_SUPERVISOR_SYSTEM_CALLS_H
#define PLUGINS_WAIT_SUPERVISOR_SYSTEM_CALLS_H

#include <time.h>

#include "plugins/wait/supervisor/probe.h"

void system_call_describe(struct prober *prober, struct task *task, const struct system_call *call,
			  struct probe *probe);

/* A struct timespec in the thread's memory, in ns, or 0 for none. */
int64_t system_call_read_time(const struct task *task, uint64_t address);
/* The same for a moment on that clock, as a moment on CLOCK_MONOTONIC. */
int64_t system_call_read_deadline(const struct task *task, uint64_t address, clockid_t clock);

#endif
