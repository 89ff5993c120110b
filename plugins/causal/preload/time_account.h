/* Accounts for a thread's time, to find blocking that the runtime did not see, and time for which
 * it had no CPU. */
#ifndef PLUGINS_CAUSAL_PRELOAD_TIME_ACCOUNT_H
#define PLUGINS_CAUSAL_PRELOAD_TIME_ACCOUNT_H

#include "plugins/causal/board.h"

struct account_mark {
	int64_t real_ns, running_ns;
	long switches_before, switches_after; /* reading a CPU clock can itself cause one */
};

struct time_account {
	int64_t real_ns, running_ns, queued_ns; /* at the last report */
	int64_t explained_ns; /* since then, in known waits and in pauses */
	int64_t stolen_ns; /* since then, by a hypervisor */
	struct account_mark mark;
};

void account_start(struct time_account *account);
struct account_mark account_read_mark(void);
/* A thread that was never switched out between two marks, and yet did not run, was on a virtual CPU
 * that had lost its real one. */
void account_advance(struct time_account *account, struct account_mark mark);
/* Adds the time since the last report to the tally. Safe in a signal handler. */
void account_report(struct time_account *account, struct tally *tally);

#endif
