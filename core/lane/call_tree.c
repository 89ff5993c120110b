#include "core/lane/call_tree.h"

#include "lib/base/huge_pages.h"

enum { BYTES_PER_BRANCH = 48 };

struct call_level {
	struct profrun_frame given; /* its strings are the lane's, and may be gone */
	uint32_t call;
	bool has_other_strings; /* than its caller */
};

static uint32_t new_call(struct call_tree *tree, struct call call)
{
	if (tree->count == tree->capacity) {
		tree->capacity = 2 * tree->capacity + 64;
		tree->items = xreallocarray(tree->items, tree->capacity, sizeof call);
		with_huge_pages(tree->items, tree->capacity * sizeof call);
	}
	tree->items[tree->count] = call;
	return (uint32_t)tree->count++;
}

void call_tree_init(struct call_tree *tree, struct frames *frames)
{
	*tree = (struct call_tree){ .frames = frames };
	new_call(tree, (struct call){ 0 });
}

static uint32_t find_callee(struct call_tree *tree, uint32_t caller, uint32_t site)
{
	struct call callee = { caller, site, tree->items[caller].depth + 1 };
	uint32_t first = tree->items[caller].first_callee;
	if (!first) {
		first = new_call(tree, callee);
		return tree->items[caller].first_callee = first;
	}
	if (tree->items[first].site == site)
		return first;
	uint64_t key = (uint64_t)caller << 32 | site;
	size_t known = tree->branches.count;
	uint32_t branch = intern_add(&tree->branches, &key, sizeof key);
	if (branch == known)
		*ARRAY_ADD(tree->branch_calls, known) = new_call(tree, callee);
	return tree->branch_calls[branch];
}

static bool have_same_strings(const struct profrun_frame *a, const struct profrun_frame *b)
{
	return a->function == b->function && a->file == b->file && a->module == b->module &&
	       a->build_id == b->build_id;
}

/* A lane may put other text at the same address, so each string is read where it first appears. */
static bool is_unchanged(struct call_tree *tree, const struct call_level *level,
			 const struct profrun_frame *frame)
{
	if (!have_same_strings(frame, &level->given) || frame->offset != level->given.offset ||
	    frame->line != level->given.line || frame->flags != level->given.flags)
		return false;
	if (!level->has_other_strings)
		return true;
	uint32_t site;
	frames_add(tree->frames, frame, 1, &site);
	return site == tree->items[level->call].site;
}

uint32_t call_tree_add(struct call_tree *tree, const struct profrun_frame *stack, size_t depth)
{
	if (depth > tree->last_capacity) {
		tree->last_capacity = 2 * depth;
		tree->last = xreallocarray(tree->last, 2 * depth, sizeof *tree->last);
		tree->sites = xreallocarray(tree->sites, 2 * depth, sizeof *tree->sites);
	}
	struct call_level *level = tree->last, *end = level + tree->last_depth;
	size_t fresh = depth;
	for (; fresh && level < end && is_unchanged(tree, level, &stack[fresh - 1]); level++)
		fresh--;

	frames_add(tree->frames, stack, fresh, tree->sites);
	uint32_t call = level > tree->last ? level[-1].call : 0;
	for (; fresh--; level++) {
		level->given = stack[fresh];
		level->call = call = find_callee(tree, call, tree->sites[fresh]);
		level->has_other_strings =
			level == tree->last || !have_same_strings(&stack[fresh], &stack[fresh + 1]);
	}
	tree->last_depth = depth;
	return call;
}

size_t call_tree_memory_used(const struct call_tree *tree)
{
	return tree->count * sizeof *tree->items + (size_t)tree->branches.count * BYTES_PER_BRANCH;
}
