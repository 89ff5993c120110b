/* For a lane's supervisor program, whose target is a workload that it spawns or a process that it
 * attaches to. Either way the supervisor outlives the signals that the core sends.
 *
 * A spawned workload is held before its exec until the supervisor is ready, and the supervisor ends
 * as it did. An attached process is only looked at, through /proc: it is never signalled, traced or
 * waited for, so the supervisor's death cannot harm it. That target ends when the process does, or
 * when the supervisor is sent SIGTERM, SIGINT or SIGHUP. */
#ifndef LIB_SUPERVISE_SUPERVISE_H
#define LIB_SUPERVISE_SUPERVISE_H

#include <signal.h>
#include <stdint.h>

#include "lib/base/error.h"

struct process_stat;
struct thread_id;

struct supervised {
	int pid;
	int event_fd; /* readable when a child may have ended: poll it, then call supervise_wait */
	bool is_attached, ended;
	int64_t start_ticks; /* tells an attached process from a later one with its id */
	bool (*attached_has_ended)(const struct supervised *target);
	int wait_status;
	int gate;
	int64_t ends_by_ns; /* on the monotonic clock; 0 while the first process runs */
};

/* Forks a child that waits for supervise_release, then calls `in_child` (which may be NULL) and
 * execs. Call it before starting threads. The child dies with the supervisor, which adopts the
 * workload's orphans. */
bool supervise_start(struct supervised *child, char *const *argv, void (*in_child)(void *context),
		     void *context, struct error *error);
bool supervise_attach(struct supervised *target, int pid, struct error *error);
/* The attached process's figures. False once it has been reaped. */
bool supervise_read_attached(const struct supervised *target, struct process_stat *process);

/* Has `watch` open inherited events on the target's threads. A thread that starts meanwhile may or
 * may not inherit them. So if one did start, `watch` is called again, a few times at most, and must
 * first close what it had opened. Gives its last result, which is 0 for success. */
int supervise_watch_threads(const struct supervised *target,
			    int (*watch)(void *context, const struct thread_id *threads,
					 size_t count),
			    void *context);
/* Lets a spawned workload run. */
void supervise_release(struct supervised *child);
/* Whether the workload has ended, waiting up to that long: 0 not at all, negative for ever. It ends
 * with its first process, except after the core's stop signal: a shell dies of that at once, so
 * the rest then have a few seconds to follow. Orphans are reaped on the way. */
bool supervise_wait(struct supervised *child, int64_t timeout_ns);
/* For a supervisor that calls waitpid itself: it passes on each end that it sees, and asks whether
 * the workload has ended after those, and at `ends_by_ns`. */
void supervise_note_end(struct supervised *child, int pid, int wait_status);
bool supervise_has_ended(struct supervised *child);
/* Waits if need be, then exits with the workload's status or dies of its signal. After an
 * attach it exits 0. */
_Noreturn void supervise_exit(struct supervised *child);
/* Both ways to get a target do this first. `before` may be NULL. */
void supervise_block_signals(sigset_t *before);

#endif
