/* Turns a snapshot into a call stack, by unwind tables, and where code has none by guessing. */
#ifndef PLUGINS_PERF_SAMPLER_UNWIND_H
#define PLUGINS_PERF_SAMPLER_UNWIND_H

#include "plugins/perf/capture.h"
#include "plugins/perf/sampler/space.h"

struct call_stack {
	/* Leaf first. A caller's site is its return address minus 1. */
	struct site *sites[CAPTURE_DEPTH_LIMIT];
	size_t depth;
	enum stack_end end;
	bool guessed;
};

/* Appends to the stack: nothing, if no code is mapped at the program counter. */
void unwind(struct space *space, const struct snapshot *snapshot, struct call_stack *stack);

#endif
