/* Gives each call stack a number, in far less time than it takes to unwind it.
 *
 * An unwind reads a sequence of stack slots, and the address of each follows from the values before
 * it. So if the same slots hold the same values, it is the same stack. Each stack that comes often
 * leaves its list of such checks in a trie, which branches at the first check that fails. The loads
 * of a list do not wait for each other, as those of an unwind must.
 *
 * With every stack of a large program, the trie would not fit the processor's caches. So the others
 * are unwound until they join the last unwind (last_unwind.h), and known by a digest of their
 * frames. */
#ifndef PLUGINS_MEMORY_PRELOAD_STACK_CACHE_H
#define PLUGINS_MEMORY_PRELOAD_STACK_CACHE_H

#include "plugins/memory/preload/last_unwind.h"
#include "plugins/memory/preload/table.h"
#include "plugins/memory/trace_format.h"

#pragma GCC visibility push(hidden)

struct writer;

/* One writer's own. */
struct stack_cache {
	/* From (the hook's frame, its return address) or (a check, what it found) to more checks.
	 */
	struct table trie;
	uint32_t least_trusted; /* a list that ends in a lower number goes to stack_cache_learn */
	struct table numbers; /* the frames, modules and names that the trace has defined */
	struct table digests; /* of its stacks, to  sightings : 32 | number : 32 */
	struct check_block *blocks;
	size_t block_bytes;
	uint32_t last_stack, last_module, last_name;
	/* The stack that was defined last, outermost frame first: the next one shares its root. */
	uint32_t defined_depth, defined_root;
	struct {
		uintptr_t address;
		uint32_t stack;
	} defined[WALK_CAPACITY];
	struct walk walk;
	struct last_unwind last;
	char text[TRACE_MAX_TEXT + 256];
};

/* A list ends in a check of this slot, which holds 0, against the number of its stack. */
extern const uintptr_t stack_cache_end_slot;

void stack_cache_init(struct stack_cache *stacks);
void stack_cache_forget(struct writer *writer);
/* `listed` is what the trie gave, or 0. */
uint32_t stack_cache_learn(struct writer *writer, struct caller caller, uint32_t listed);
/* The number of a pool's name; 0 for NULL. Ask for it after that of the stack. */
uint32_t stack_cache_name(struct writer *writer, const char *name);

static inline __attribute__((always_inline)) uint32_t
stack_cache_identify(struct writer *writer, const struct stack_cache *stacks, struct caller caller)
{
	uint64_t from = (uintptr_t)caller.frame, found = caller.return_address;
	for (;;) {
		const struct check *check = (const void *)table_get(&stacks->trie, from, found);
		if (__builtin_expect(!check, 0))
			return stack_cache_learn(writer, caller, 0);
		while ((found = *check->slot) == check->value)
			check++;
		if (check->slot == &stack_cache_end_slot) {
			if (__builtin_expect(check->value >= stacks->least_trusted, 1))
				return (uint32_t)check->value;
			return stack_cache_learn(writer, caller, (uint32_t)check->value);
		}
		from = (uintptr_t)check;
	}
}

#pragma GCC visibility pop

#endif
