/* Turns what the writers put in the ring into the chunks of a trace. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_DRAIN_H
#define PLUGINS_MEMORY_SUPERVISOR_DRAIN_H

#include "plugins/memory/supervisor/coverage.h"
#include "plugins/memory/supervisor/feed.h"
#include "plugins/memory/supervisor/segment.h"

struct drain *drain_new(const struct segment *segment, const struct trace_header *header,
			struct feed feed, struct coverage *coverage);
/* Passes on all that has been written so far, and gives its size in bytes. */
size_t drain_round(struct drain *drain);
/* The last round, which ends every process. */
void drain_finish(struct drain *drain);
void drain_free(struct drain *drain);

#endif
