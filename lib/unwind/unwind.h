/* Turns the registers of a thread in another process, and a copy of its stack, into a call stack.
 *
 * A space (space.h) says which module holds an address. A module (modules.h) has a site for each
 * address that was met in it, and the site keeps the rule (rule.h) that libdw compiled from the
 * unwind table, so that a frame seen before costs a hash look-up and a few loads. Code that has no
 * table is passed by guessing. The walk reads nothing but the copy and the modules' files, trusts
 * neither, and says how it ended: a cut stack is better than a wrong caller. */
#ifndef LIB_UNWIND_UNWIND_H
#define LIB_UNWIND_UNWIND_H

#include "lib/unwind/space.h"

struct call_stack {
	/* Leaf first. A caller's site is its return address minus 1. */
	struct site *sites[UNWIND_DEPTH_LIMIT];
	size_t depth;
	enum stack_end end;
	bool guessed;
};

/* Appends to the stack: nothing, if no code is mapped at the program counter. */
void unwind(struct space *space, const struct snapshot *snapshot, struct call_stack *stack);

#endif
