/* Finds the location that a sample belongs to: that of the first frame in scope. */
#ifndef PLUGINS_CAUSAL_PRELOAD_WALK_H
#define PLUGINS_CAUSAL_PRELOAD_WALK_H

#include <ucontext.h>

#include "plugins/causal/board.h"

struct stack_bounds {
	uintptr_t low, high;
};

/* False if the stack could not be followed. With no frame in scope, true and NO_LOCATION. Safe in a
 * signal handler; it reads nothing outside `stack`. */
bool walk_to_location(struct board *board, const ucontext_t *context, struct stack_bounds stack,
		      uint32_t *location);

#endif
