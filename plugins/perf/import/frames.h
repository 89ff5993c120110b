/* Turns the frames that `perf script` prints into the sites of a capture. */
#ifndef PLUGINS_PERF_IMPORT_FRAMES_H
#define PLUGINS_PERF_IMPORT_FRAMES_H

#include <uthash.h>

#include "lib/base/list.h"
#include "plugins/perf/capture.h"

/* Starts zeroed, but for the first two. */
struct frames {
	struct capture_execution *execution;
	const struct pairs *build_ids; /* by path */
	struct imported_module *modules;
	struct imported_frame *known;
};

struct imported_frame {
	char *key;
	uint32_t site;
	bool in_kernel;
	bool is_unmapped; /* in no module, as where an unwind has gone astray */
	bool is_start; /* of a process or thread, so nothing of interest calls it */
	UT_hash_handle hh;
};

/* "ADDRESS SYMBOL+0xOFFSET (MODULE)", which is changed. NULL for a text of another form. */
const struct imported_frame *frames_read(struct frames *frames, char *text, bool is_caller);
void frames_free(struct frames *frames);

#endif
