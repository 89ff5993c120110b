#include "core/lane/calls.h"

#include "lib/base/huge_pages.h"

enum { BYTES_PER_BRANCH = 48 };

struct call_level {
	struct profrun_frame given; /* its strings are the lane's, and may be gone */
	uint32_t call;
	bool has_other_strings; /* than its caller */
};

static uint32_t new_call(struct calls *calls, struct call call)
{
	if (calls->count == calls->capacity) {
		calls->capacity = 2 * calls->capacity + 64;
		calls->items = xreallocarray(calls->items, calls->capacity, sizeof call);
		with_huge_pages(calls->items, calls->capacity * sizeof call);
	}
	calls->items[calls->count] = call;
	return (uint32_t)calls->count++;
}

void calls_init(struct calls *calls, struct frames *frames)
{
	*calls = (struct calls){ .frames = frames };
	new_call(calls, (struct call){ 0 });
}

static uint32_t find_callee(struct calls *calls, uint32_t caller, uint32_t site)
{
	struct call callee = { caller, site, calls->items[caller].depth + 1 };
	uint32_t first = calls->items[caller].first_callee;
	if (!first) {
		first = new_call(calls, callee);
		return calls->items[caller].first_callee = first;
	}
	if (calls->items[first].site == site)
		return first;
	uint64_t key = (uint64_t)caller << 32 | site;
	size_t known = calls->branches.count;
	uint32_t branch = intern_add(&calls->branches, &key, sizeof key);
	if (branch == known)
		*ARRAY_ADD(calls->branch_calls, known) = new_call(calls, callee);
	return calls->branch_calls[branch];
}

static bool have_same_strings(const struct profrun_frame *a, const struct profrun_frame *b)
{
	return a->function == b->function && a->file == b->file && a->module == b->module &&
	       a->build_id == b->build_id;
}

/* A lane may put other text at the same address, so each string is read where it first appears. */
static bool is_unchanged(struct calls *calls, const struct call_level *level,
			 const struct profrun_frame *frame)
{
	if (!have_same_strings(frame, &level->given) || frame->offset != level->given.offset ||
	    frame->line != level->given.line || frame->flags != level->given.flags)
		return false;
	if (!level->has_other_strings)
		return true;
	uint32_t site;
	frames_add(calls->frames, frame, 1, &site);
	return site == calls->items[level->call].site;
}

uint32_t calls_add(struct calls *calls, const struct profrun_frame *stack, size_t depth)
{
	if (depth > calls->last_capacity) {
		calls->last_capacity = 2 * depth;
		calls->last = xreallocarray(calls->last, 2 * depth, sizeof *calls->last);
		calls->sites = xreallocarray(calls->sites, 2 * depth, sizeof *calls->sites);
	}
	struct call_level *level = calls->last, *end = level + calls->last_depth;
	size_t fresh = depth;
	for (; fresh && level < end && is_unchanged(calls, level, &stack[fresh - 1]); level++)
		fresh--;

	frames_add(calls->frames, stack, fresh, calls->sites);
	uint32_t call = level > calls->last ? level[-1].call : 0;
	for (; fresh--; level++) {
		level->given = stack[fresh];
		level->call = call = find_callee(calls, call, calls->sites[fresh]);
		level->has_other_strings = level == calls->last ||
					   !have_same_strings(&stack[fresh], &stack[fresh + 1]);
	}
	calls->last_depth = depth;
	return call;
}

size_t calls_memory_used(const struct calls *calls)
{
	return calls->count * sizeof *calls->items +
	       (size_t)calls->branches.count * BYTES_PER_BRANCH;
}
