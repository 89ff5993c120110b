#include "core/lane/call_tree.h"

#include "lib/base/huge_pages.h"

enum { BYTES_PER_BRANCH = 48 };

struct call_branch {
	uint32_t caller, site, call;
};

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

/* Its own slot, or the empty one where it belongs. */
static struct call_branch *find_branch(const struct call_tree *tree, uint32_t caller, uint32_t site)
{
	uint64_t hash = ((uint64_t)site << 32 | caller) * UINT64_C(0x9e3779b97f4a7c15);
	for (size_t at = hash >> (__builtin_clzll(tree->branch_capacity) + 1);; at++) {
		struct call_branch *branch = &tree->branches[at & (tree->branch_capacity - 1)];
		if (!branch->call || (branch->caller == caller && branch->site == site))
			return branch;
	}
}

static void grow_branches(struct call_tree *tree)
{
	AUTO_FREE struct call_branch *old = tree->branches;
	size_t count = tree->branch_capacity;
	tree->branch_capacity = count ? 2 * count : 64;
	tree->branches = with_huge_pages(xcalloc(tree->branch_capacity, sizeof *old),
					 tree->branch_capacity * sizeof *old);
	for (size_t i = 0; i < count; i++)
		if (old[i].call)
			*find_branch(tree, old[i].caller, old[i].site) = old[i];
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
	if (tree->branch_count >= tree->branch_capacity / 2)
		grow_branches(tree);
	struct call_branch *branch = find_branch(tree, caller, site);
	if (!branch->call) {
		*branch = (struct call_branch){ caller, site, new_call(tree, callee) };
		tree->branch_count++;
	}
	return branch->call;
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
	return tree->count * sizeof *tree->items + tree->branch_count * BYTES_PER_BRANCH;
}
