/* The two ways to unwind a stack. */
#ifndef PLUGINS_MEMORY_PRELOAD_WALK_H
#define PLUGINS_MEMORY_PRELOAD_WALK_H

#include "plugins/memory/preload/table.h"
#include "plugins/memory/shared.h"

/* Where a hook was called from. Asking for the frame's address makes the compiler save the caller's
 * frame pointer there, with the return address above it. */
struct caller {
	const uintptr_t *frame;
	uintptr_t return_address;
};

#define CALLER \
	((struct caller){ __builtin_frame_address(0), (uintptr_t)__builtin_return_address(0) })

struct check {
	const uintptr_t *slot;
	uintptr_t value;
};

enum { WALK_OWN_FRAMES = 16, WALK_CAPACITY = TRACER_MAX_DEPTH + WALK_OWN_FRAMES };

struct frames {
	uint32_t depth;
	bool cut;
	uintptr_t addresses[WALK_CAPACITY]; /* innermost first, each inside its instruction */
};

/* All that the rest of an unwind depends on, but for the stack's slots. */
struct registers {
	uintptr_t pc, sp, bp;
	uintptr_t bp_slot; /* if not 0, bp has yet to be read from there, and is 0 */
	bool interrupted; /* by a signal, so pc is no return address */
};

struct walk {
	struct table rules;
	uintptr_t readable_from, readable_to;
	uint32_t check_count;
	uint32_t joined_depth; /* the callers of `frames`: so many of the last unwind's outermost */
	struct frames frames;
	struct {
		struct registers registers;
		uint32_t first_check;
	} steps[WALK_CAPACITY]; /* beside each frame */
	struct check checks[3 * WALK_CAPACITY]; /* each slot that was read, in order */
};

struct last_unwind;

/* False if it met a frame that only libunwind can pass. The stack is then cut there. With a last
 * unwind, it stops where it joins that. */
bool walk_by_rules(struct walk *walk, struct caller caller, const struct last_unwind *last);
/* False if libunwind is not loaded, or got lost before it reached the caller. */
bool walk_by_libunwind(struct walk *walk, struct caller caller);

#endif
