/* Sums of time by thread, stack and activity. There is one account for all threads' time, and one
 * for the critical path.
 *
 * Intervals give exact lengths, but only samples and probes give stacks. So an account first
 * collects both, and is then settled: a thread's running time is shared among its samples, and its
 * time in waits that no probe met among the short waits that one did. */
#ifndef PLUGINS_WAIT_LANE_ACCOUNT_H
#define PLUGINS_WAIT_LANE_ACCOUNT_H

#include <uthash.h>

#include "plugins/wait/log.h"

enum activity {
	ACTIVITY_RUNNING, /* with no stack, it was not sampled */
	ACTIVITY_PREEMPTED,
	ACTIVITY_BLOCKED,
	ACTIVITY_EXITING, /* the kernel frees a process that has ended */
	ACTIVITY_UNTRACED, /* before a thread whose creator is not known */
};

struct entry_key {
	uint32_t thread, stack, cause, call, holding;
	uint16_t activity, ending;
};

struct entry {
	struct entry_key key;
	double ns, unexplained_ns;
	UT_hash_handle hh;
};

/* Starts zeroed. */
struct account {
	struct entry *entries; /* the result, once settled */
	struct entry *samples;
	struct entry *unprobed; /* waits, and the delays after them, under the key of the wait */
};

struct entry *entry_for(struct entry **table, struct entry_key key);
void entries_free(struct entry *table);

void account_add(struct account *account, struct entry_key key, int64_t ns, bool is_unexplained);
void account_add_sample(struct account *account, const struct interval *sample);
/* The part of a wait from `start` to `end`, which may include the delay after its wake-up. */
void account_add_wait(struct account *account, const struct interval *wait, int64_t start,
		      int64_t end, bool is_unexplained);

/* `stand_ins` holds the weights of probed waits. `whole` is the account of all threads.
 */
void account_settle(struct account *account, const struct account *whole, struct entry *stand_ins,
		    const struct log *log);
void account_free(struct account *account);

#endif
