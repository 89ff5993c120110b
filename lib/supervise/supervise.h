/* For a lane's supervisor program: starts the workload, outlives the signals that the core sends to
 * the whole tree, and ends as the workload did. */
#ifndef LIB_SUPERVISE_SUPERVISE_H
#define LIB_SUPERVISE_SUPERVISE_H

#include <stdint.h>

#include "lib/base/error.h"

struct supervised {
	int pid;
	int event_fd; /* readable when a child may have ended: poll it, then call supervise_wait */
	bool ended;
	int wait_status;
	int gate;
};

/* Forks a child that waits for supervise_release, then calls `in_child` (which may be NULL) and
 * execs. Call it before starting threads. The child dies with the supervisor. */
bool supervise_start(struct supervised *child, char *const *argv, void (*in_child)(void *context),
		     void *context, struct error *error);
void supervise_release(struct supervised *child);
/* Whether the workload has ended, waiting up to that long: 0 not at all, negative for ever. Other
 * children, which a supervisor that made itself a subreaper has, are reaped on the way. */
bool supervise_wait(struct supervised *child, int64_t timeout_ns);
/* Waits if need be, then exits with the workload's status or dies of its signal. */
_Noreturn void supervise_exit(struct supervised *child);

#endif
