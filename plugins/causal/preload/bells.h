/* Where a thread waits out its overtime after a condition's timeout. It must not wait on the
 * condition again, which its last user may destroy by then. Conditions can share a bell: that costs
 * a spurious wake-up, which a condition's waiter must expect anyway. */
#ifndef PLUGINS_CAUSAL_PRELOAD_BELLS_H
#define PLUGINS_CAUSAL_PRELOAD_BELLS_H

#include <stdbool.h>
#include <stdint.h>

struct listener {
	struct bell *bell;
	uint32_t rings_before;
};

/* With the mutex held, so that no signal is missed once it is released. */
struct listener bells_listen(const void *condition);
/* Until the thread's debt is served. Gives whether the bell rang first. */
bool bells_await(struct listener listener);

void bells_ring(const void *condition);
void bells_ring_all(void);

#endif
