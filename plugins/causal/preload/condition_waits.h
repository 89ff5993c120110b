/* Where a thread waits out its overtime after a condition's timeout. It must not wait on the
 * condition again, which its last user may destroy by then. Conditions can share a slot: that costs
 * a spurious wake-up, which a condition's waiter must expect anyway. */
#ifndef PLUGINS_CAUSAL_PRELOAD_CONDITION_WAITS_H
#define PLUGINS_CAUSAL_PRELOAD_CONDITION_WAITS_H

#include <stdbool.h>
#include <stdint.h>

struct condition_wait {
	struct wait_slot *slot;
	uint32_t wakes_before;
};

/* With the mutex held, so that no signal is missed once it is released. */
struct condition_wait condition_wait_begin(const void *condition);
/* Until the thread's debt is served. Gives whether it was woken first. */
bool condition_wait_finish(struct condition_wait waiter);

void condition_wake(const void *condition);
void condition_wake_all(void);

#endif
