#include "plugins/memory/preload/last_unwind.h"

void last_unwind_extend(struct last_unwind *last, const struct walk *walk)
{
	struct last_unwind_frame *frame = &last->frames[walk->joined_depth];
	struct digest digest = walk->joined_depth ? frame[-1].digest : (struct digest){ 0 };
	uint32_t kept_checks = walk->joined_depth ? frame[-1].check_count : 0;
	uint32_t check_count = kept_checks + walk->check_count;
	for (uint32_t i = 0; i < walk->check_count; i++)
		last->checks[check_count - 1 - i] = walk->checks[i];
	for (uint32_t i = walk->frames.depth; i--; frame++) {
		frame->registers = walk->steps[i].registers;
		frame->address = walk->frames.addresses[i];
		frame->check_count = check_count - walk->steps[i].first_check;
		frame->digest = digest = digest_add_callee(digest, frame->address);
	}
	last->depth = walk->joined_depth + walk->frames.depth;
}

void last_unwind_copy_frames(const struct last_unwind *last, struct frames *frames)
{
	frames->depth = last->depth;
	frames->cut = false;
	for (uint32_t i = 0; i < last->depth; i++)
		frames->addresses[i] = last->frames[last->depth - 1 - i].address;
}
