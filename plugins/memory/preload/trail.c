#include "plugins/memory/preload/trail.h"

void trail_extend(struct trail *trail, const struct walk *walk)
{
	struct trail_frame *frame = &trail->frames[walk->joined_depth];
	struct digest digest = walk->joined_depth ? frame[-1].digest : (struct digest){ 0 };
	uint32_t kept_checks = walk->joined_depth ? frame[-1].check_count : 0;
	uint32_t check_count = kept_checks + walk->check_count;
	for (uint32_t i = 0; i < walk->check_count; i++)
		trail->checks[check_count - 1 - i] = walk->checks[i];
	for (uint32_t i = walk->frames.depth; i--; frame++) {
		frame->registers = walk->steps[i].registers;
		frame->address = walk->frames.addresses[i];
		frame->check_count = check_count - walk->steps[i].first_check;
		frame->digest = digest = digest_add_callee(digest, frame->address);
	}
	trail->depth = walk->joined_depth + walk->frames.depth;
}

void trail_copy_frames(const struct trail *trail, struct frames *frames)
{
	frames->depth = trail->depth;
	frames->cut = false;
	for (uint32_t i = 0; i < trail->depth; i++)
		frames->addresses[i] = trail->frames[trail->depth - 1 - i].address;
}
