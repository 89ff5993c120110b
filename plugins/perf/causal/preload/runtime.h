/* The preloaded runtime: its start, its threads, and what the wrapped calls tell it. Without a
 * board to attach to, every call here does nothing. */
#ifndef PLUGINS_PERF_CAUSAL_PRELOAD_RUNTIME_H
#define PLUGINS_PERF_CAUSAL_PRELOAD_RUNTIME_H

#include "lib/inject/inject.h"
#include "plugins/perf/causal/preload/pacer.h"

extern struct board *runtime_board;
extern INJECT_THREAD_LOCAL struct pacer runtime_pacer;

/* For calls that can come before the runtime's constructor, from that of another library. */
void runtime_start(void);
void runtime_adopt_thread(int64_t inherited_ns);
/* Whether the signal was a sample. */
bool runtime_take_signal(const siginfo_t *info, const void *context);

/* Before a call that may wake another thread. */
void runtime_settle(void);

/* Around a call that may block. The first gives the time, and keeps errno, as the second does. */
int64_t runtime_before_block(void);
void runtime_after_block(int64_t since_ns, bool woken_from_inside);
/* In place of the first, for a call that wakes nobody and takes no lock. The thread pays after it:
 * a pause before it would swallow the signal that is meant to interrupt it. */
int64_t runtime_before_idling(void);
/* Whether it matters who ended the wait: the thread did block and delays arose meanwhile, or this
 * is one of the waits by which handovers are counted. */
bool runtime_needs_waker(int64_t since_ns);

void runtime_before_signal(void);
/* Whether a wait that left this errno was ended by a profiled thread's signal. */
bool runtime_was_signalled(int64_t since_ns, int error_number);

#endif
