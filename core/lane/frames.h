/* The distinct frames that a lane gave, called sites. Each is named once, when first needed. */
#ifndef CORE_LANE_FRAMES_H
#define CORE_LANE_FRAMES_H

#include <profrun/lane.h>

#include "lib/base/list.h"

struct site {
	struct profrun_frame *frames; /* innermost inlined function first; each has `function` */
	uint32_t count;
	bool stripped; /* its module was read, and has no name for it */
};

struct frames;

/* `store_folder` may hold copies of modules, named by their ids; or it is NULL. */
struct frames *frames_new(const char *store_folder) NEVER_NULL;
/* Gives the number of each frame's site, from 0. PROFRUN_TRUNCATED is no part of a site. */
void frames_add(struct frames *frames, const struct profrun_frame *stack, size_t depth,
		uint32_t *numbers);
uint32_t frames_count(const struct frames *frames);
/* Valid until the next frames_add; the frames and their strings last. */
const struct site *frames_name(struct frames *frames, uint32_t number);

/* The modules that gave no names: because they could not be read, or have another build id. */
const struct strlist *frames_unreadable_modules(const struct frames *frames);
const struct strlist *frames_replaced_modules(const struct frames *frames);
/* The modules whose debug information could not all be read, each with the cause and remedy. */
const struct pairs *frames_debug_problems(const struct frames *frames);
/* A name that stayed mangled because profrun was built without a demangler, or NULL. */
const char *frames_mangled_name(const struct frames *frames);

#endif
