/* Names for frames and call sites: from a kept trace where it has them, else from the core. */
#ifndef PLUGINS_MEMORY_REPORT_NAMING_H
#define PLUGINS_MEMORY_REPORT_NAMING_H

#include <profrun/lane.h>

#include "plugins/memory/analyser/findings.h"

enum { INLINE_DEPTH_LIMIT = 64 };

/* A frame and what was inlined there, innermost first. Its strings last until a text is added. */
struct named_frame {
	struct profrun_frame frames[INLINE_DEPTH_LIMIT];
	size_t count;
};

/* As the core takes it for symbolising. */
struct profrun_frame naming_raw_frame(const struct findings *findings, uint32_t frame);
void naming_resolve(profrun_job *job, const struct findings *findings, uint32_t frame,
		    struct named_frame *named);
/* How many of its innermost functions are an allocator's. The last never counts. */
size_t naming_allocator_depth(const struct named_frame *named);

struct site_name {
	const char *function; /* NULL for a stack with no frame */
	const char *inlined; /* the function in it that made the call, or NULL */
};

/* Of the innermost frame of the user's own code, or else of the leaf. */
struct site_name naming_site(profrun_job *job, const struct findings *findings, uint32_t stack);

/* A pool's function and line, to be freed. Several pools may have the same. */
char *naming_place(profrun_job *job, const struct findings *findings, const struct pool *pool);

/* Both fail only for lack of memory. No two call sites get the same name. */
bool naming_name_pools(profrun_job *job, struct findings *findings);
bool naming_store_frames(profrun_job *job, struct findings *findings);

#endif
