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
	int64_t ends_by_ns; /* on the monotonic clock; 0 while the first process runs */
};

/* Forks a child that waits for supervise_release, then calls `in_child` (which may be NULL) and
 * execs. Call it before starting threads. The child dies with the supervisor, which adopts the
 * workload's orphans. */
bool supervise_start(struct supervised *child, char *const *argv, void (*in_child)(void *context),
		     void *context, struct error *error);
void supervise_release(struct supervised *child);
/* Whether the workload has ended, waiting up to that long: 0 not at all, negative for ever. It ends
 * with its first process, except after the core's stop signal: a shell dies of that at once, so
 * the rest then have a few seconds to follow. Orphans are reaped on the way. */
bool supervise_wait(struct supervised *child, int64_t timeout_ns);
/* For a supervisor that calls waitpid itself: it passes on each end that it sees, and asks whether
 * the workload has ended after those, and at `ends_by_ns`. */
void supervise_note_end(struct supervised *child, int pid, int wait_status);
bool supervise_has_ended(struct supervised *child);
/* Waits if need be, then exits with the workload's status or dies of its signal. */
_Noreturn void supervise_exit(struct supervised *child);

#endif
