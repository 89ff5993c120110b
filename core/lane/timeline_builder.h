/* One timeline while a lane builds it. Stacks are named only at the end, and only those that
 * thinning has left. */
#ifndef CORE_LANE_TIMELINE_BUILDER_H
#define CORE_LANE_TIMELINE_BUILDER_H

#include "core/lane/call_tree.h"
#include "core/record/timeline.h"
#include "lib/base/intern.h"

/* The track of a process or thread that came after the limit on tracks. */
#define TIMELINE_NO_TRACK UINT32_MAX

struct timeline_builder {
	struct timeline
		timeline; /* until the end, its times are absolute and its stacks are `tree`'s */
	struct call_tree tree;
	struct intern track_numbers, name_numbers;
	uint64_t without_track; /* events that were given for TIMELINE_NO_TRACK */
	size_t overlapping; /* spans that did not nest; known once it is finished */
};

struct timeline_builder *timeline_builder_new(struct frames *frames) NEVER_NULL;
uint32_t timeline_builder_track(struct timeline_builder *builder,
				const struct profrun_track *track);
uint32_t timeline_builder_name(struct timeline_builder *builder, const char *name);
uint32_t timeline_builder_stack(struct timeline_builder *builder, const struct profrun_frame *stack,
				size_t depth);
/* Makes `timeline` ready to be written. */
void timeline_builder_finish(struct timeline_builder *builder);

#endif
