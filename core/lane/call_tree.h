/* The stacks of one profile as a tree. A large profile has tens of frames in each stack and few
 * that are new, so the work and the memory go only to those. */
#ifndef CORE_LANE_CALL_TREE_H
#define CORE_LANE_CALL_TREE_H

#include "core/lane/frames.h"

/* A site with all its callers. Call 0 is the root, which has no site and a depth of 0. */
struct call {
	uint32_t caller, site, depth;
	uint32_t first_callee; /* or 0. Most have only one, which then needs no look-up. */
	uint32_t first_stack; /* for the owner of the tree; it starts as 0 */
};

struct call_tree {
	struct frames *frames;
	struct call *items;
	size_t count, capacity;

	/* A hash table of the callees after the first. An intern would take three cache misses. */
	struct call_branch *branches;
	size_t branch_count, branch_capacity;
	struct call_level *last; /* the stack that was added last, outermost first */
	uint32_t *sites; /* of its new frames */
	size_t last_depth, last_capacity;
};

void call_tree_init(struct call_tree *tree, struct frames *frames);
/* Gives the call of the leaf, which is the stack's first frame. */
uint32_t call_tree_add(struct call_tree *tree, const struct profrun_frame *stack, size_t depth);
size_t call_tree_memory_used(const struct call_tree *tree);

#endif
