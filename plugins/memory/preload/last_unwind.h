/* The last whole stack that was unwound. An unwind that comes to one of its frames with the same
 * registers, and finds that the slots from there on still hold the same values, can stop: the rest
 * is the same. Most allocations share all but a few frames with the one before. */
#ifndef PLUGINS_MEMORY_PRELOAD_LAST_UNWIND_H
#define PLUGINS_MEMORY_PRELOAD_LAST_UNWIND_H

#include "plugins/memory/preload/walk.h"

/* 128 bits that stand for a stack's frames. Those of no frame are 0. */
struct digest {
	uint64_t first, second;
};

/* The count and the digest cover this frame and its callers. */
struct last_unwind_frame {
	struct registers registers;
	uintptr_t address;
	uint32_t check_count;
	struct digest digest;
};

/* Both lists have the outermost first. It is empty with a depth of 0. */
struct last_unwind {
	uint32_t depth;
	struct last_unwind_frame frames[WALK_CAPACITY];
	struct check checks[3 * WALK_CAPACITY];
};

/* Makes the last unwind the stack of a walk that was given it, and that was not cut. */
void last_unwind_extend(struct last_unwind *last, const struct walk *walk);
void last_unwind_copy_frames(const struct last_unwind *last, struct frames *frames);

static inline struct digest digest_add_callee(struct digest digest, uintptr_t address)
{
	return (struct digest){
		(digest.first ^ digest.first >> 29 ^ address) * UINT64_C(0xbf58476d1ce4e5b9),
		(digest.second ^ digest.second >> 32) * UINT64_C(0x94d049bb133111eb) + address
	};
}

static inline bool registers_equal(const struct registers *a, const struct registers *b)
{
	return a->pc == b->pc && a->sp == b->sp && a->bp == b->bp && a->bp_slot == b->bp_slot &&
	       a->interrupted == b->interrupted;
}

/* Whether the stack goes on as the last unwind's outermost `*depth` frames do. `*depth` starts as
 * the last unwind's, and loses the frames that this walk can no longer join. */
static inline bool last_unwind_joins(const struct last_unwind *last, uint32_t *depth,
				     const struct registers *now)
{
	while (*depth && last->frames[*depth - 1].registers.sp < now->sp)
		--*depth;
	if (!*depth || !registers_equal(&last->frames[*depth - 1].registers, now))
		return false;
	/* In the order of an unwind, so that no slot is read unless an unwind would read it. */
	uint32_t left = last->frames[*depth - 1].check_count;
	while (left && *last->checks[left - 1].slot == last->checks[left - 1].value)
		left--;
	while (left && *depth && last->frames[*depth - 1].check_count >= left)
		--*depth;
	return !left;
}

#endif
