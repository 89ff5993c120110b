/* Turns what the drain reads from the ring into the chunks of a trace. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_CHUNKS_H
#define PLUGINS_MEMORY_SUPERVISOR_CHUNKS_H

#include "lib/ring/drain.h"
#include "plugins/memory/supervisor/coverage.h"
#include "plugins/memory/supervisor/inspector.h"

struct chunk_maker {
	struct feed feed;
	struct coverage *coverage;
	struct inspector *inspector;
};

struct trace_header chunks_header(const struct segment *segment);
/* It borrows the maker. */
struct drain_client chunks_client(struct chunk_maker *maker);

#endif
