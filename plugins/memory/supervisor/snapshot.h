/* Lists the resident pages of the workload's processes in the trace, each shared page once. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_SNAPSHOT_H
#define PLUGINS_MEMORY_SUPERVISOR_SNAPSHOT_H

#include "lib/trace/store.h"
#include "plugins/memory/supervisor/address_space.h"
#include "plugins/memory/supervisor/feed.h"

/* The caller sets the first two, and frees the index. */
struct snapshot {
	const struct feed *feed;
	bool has_several; /* processes */
	struct index listed; /* the pages that may be shared */
};

struct snapshot_sums {
	uint64_t listed_bytes, tracer_bytes;
};

/* Parents go first, so that a page is explained by the blocks of the process that made them. */
struct snapshot_sums snapshot_add(struct snapshot *snapshot, const struct address_space *space,
				  uint32_t process, uint64_t family);

#endif
