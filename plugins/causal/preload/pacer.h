/* One thread's part in a virtual speed-up.
 *
 * `local_ns` is the delay that the thread has served, by pausing or by running the selected line.
 * Above the board's sum it raises that sum; below it the thread pauses. A thread settles before it
 * wakes another, which can therefore be excused whatever arose while it was blocked. */
#ifndef PLUGINS_CAUSAL_PRELOAD_PACER_H
#define PLUGINS_CAUSAL_PRELOAD_PACER_H

#include <signal.h>

#include "plugins/causal/board.h"

/* More delay arises during a pause, and at a speed-up of 100% as fast as it is paid. The limit lets
 * the thread go on, in case the selected line is spinning until it does. */
enum { PAYMENT_LIMIT = 16 };
#define LONGEST_PAUSE_NS (5 * NS_PER_MS) /* so that the end of an experiment is noticed */

struct sample {
	uint32_t location, periods;
	int64_t dither_ns; /* a pause for every thread, this one too, which speeds nothing up */
	bool is_in_wait; /* the thread may yet be excused what it owes */
};

struct pacer_calls {
	/* The sample that a signal brought; for NULL, the time since the last one. */
	struct sample (*collect)(const void *signal);
	/* Gives how long it really took. If `exactly`, it should not be much longer than asked. */
	int64_t (*wait)(int64_t ns, bool exactly);
	void (*stop_sampler)(void);
};

struct pacer {
	struct board *board; /* NULL before it is opened and once it is closed */
	const struct pacer_calls *calls;
	int64_t local_ns;
	int64_t deferred_ns; /* what it owed when its present wait began */
	volatile sig_atomic_t in_use; /* the guard: whatever finds it taken changes nothing */
};

void pacer_open(struct pacer *pacer, struct board *board, const struct pacer_calls *calls,
		int64_t inherited_ns);
/* Counts a sample and pays the pending delay. */
void pacer_process(struct pacer *pacer, const void *signal);
/* Brings the thread level with the board, before it blocks or wakes another. */
void pacer_settle(struct pacer *pacer);
/* In place of settling, before a wait that wakes nobody. It never pauses. */
void pacer_defer(struct pacer *pacer);
/* Credits a pause that the thread made by other means, and gives what it still owes. */
int64_t pacer_credit(struct pacer *pacer, int64_t ns);
/* After being woken by a profiled thread. A deferred debt stays, unless the wait has served it. */
void pacer_excuse(struct pacer *pacer, int64_t waited_ns);
/* Counts what is left and pays nothing. Closing again is harmless. */
void pacer_close(struct pacer *pacer);

static inline bool pacer_is_ready(const struct pacer *pacer)
{
	return pacer->board && !pacer->in_use;
}

static inline bool pacer_owes(const struct pacer *pacer)
{
	return pacer_is_ready(pacer) && pacer->local_ns < pacer->board->delay_ns;
}

#endif
