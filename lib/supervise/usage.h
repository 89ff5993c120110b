/* The kernel's own accounts of a target, to set beside what events have counted or sampled. */
#ifndef LIB_SUPERVISE_USAGE_H
#define LIB_SUPERVISE_USAGE_H

#include "lib/supervise/load_window.h"
#include "lib/supervise/supervise.h"

struct usage {
	int64_t user_ns, system_ns, minor_faults, major_faults;
	int64_t context_switches; /* -1 where only a part of the target's life is measured */
};

/* Measures a spawned workload from its exec on, a server during its load, or a process from the
 * moment that it was attached to. Starts zeroed, and then `window` may be opened. */
struct usage_meter {
	struct load_window window;
	enum load_phase phase;
	struct usage at_begin, at_latest;
	int64_t next_look_ns;
	struct usage *before_exec; /* shared with the child */
	void (*in_child)(void *context);
	void *context;
};

/* As supervise_attach if `pid` is not 0, and else as supervise_start, with the meter's `in_child`.
 * It exits on failure. The supervisor may then open as many files as the hard limit allows. */
void usage_meter_start(struct usage_meter *meter, struct supervised *target, int pid,
		       char *const *argv);
/* Call it often while the target runs. True if the meter's phase has moved on. */
bool usage_meter_step(struct usage_meter *meter, const struct supervised *target);
/* Once the target has ended. A process that nobody waited for is not in the accounts. */
struct usage usage_meter_read(struct usage_meter *meter, const struct supervised *target);

#endif
