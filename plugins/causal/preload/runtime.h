/* The preloaded runtime: its start, its threads, and what the wrapped calls tell it. Without a
 * board to attach to, every call here does nothing. */
#ifndef PLUGINS_CAUSAL_PRELOAD_RUNTIME_H
#define PLUGINS_CAUSAL_PRELOAD_RUNTIME_H

#include "lib/inject/inject.h"
#include "plugins/causal/preload/pacer.h"

extern struct board *runtime_board;
extern INJECT_THREAD_LOCAL struct pacer runtime_pacer;

/* For calls that can come before the runtime's constructor, from that of another library. */
void runtime_start(void);
void runtime_adopt_thread(int64_t inherited_ns);

/* Before a call that may wake another thread. */
void runtime_settle(void);

/* Around a call that may block. The first gives the time, and keeps errno, as the second does. */
int64_t runtime_before_block(void);
void runtime_after_block(int64_t since_ns, bool woken_from_inside);
/* In place of the first, for a call that wakes nobody and takes no lock. The thread pays after it:
 * a pause before it would swallow the signal that is meant to interrupt it. */
int64_t runtime_before_idling(void);

/* A wait that has timed out has not yet in virtual time, by what the thread owes. It must go on for
 * that long, since nothing could wake the thread from a pause. This starts zeroed. */
struct overtime {
	struct timespec length;
	int64_t length_ns, started_ns, last_ns;
};

/* After the wait, and after each round of overtime: whether to wait again, for `length`. */
bool runtime_wants_overtime(struct overtime *overtime, bool timed_out);

static inline struct timespec overtime_end(const struct overtime *overtime, clockid_t clock)
{
	return clock_timespec(clock_read_ns(clock) + overtime->length_ns);
}

/* Whether it matters who ended the wait: the thread did block and delays arose meanwhile, or this
 * is one of the waits by which handovers are counted. */
bool runtime_needs_waker(int64_t since_ns);

void runtime_before_signal(void);
/* Whether a wait that left this errno was ended by a profiled thread's signal. */
bool runtime_was_signalled(int64_t since_ns, int error_number);

#endif
