/* Makes the ring, and chooses and measures its clock. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_SEGMENT_H
#define PLUGINS_MEMORY_SUPERVISOR_SEGMENT_H

#include "lib/base/error.h"
#include "plugins/memory/ring.h"
#include "plugins/memory/trace_format.h"

struct clock_pair {
	uint64_t ticks;
	int64_t ns;
};

struct segment {
	struct ring *ring;
	struct ring_settings settings;
	int id;
	struct clock_pair created;
};

/* The kernel removes it when the last process has let go. */
bool segment_create(struct segment *segment, struct ring_settings settings, struct error *error);
/* Waits, if need be, until the clock has run long enough to be measured. */
struct trace_header segment_header(const struct segment *segment);
void segment_wake_writers(const struct segment *segment);
/* From now on, the processes that are left run untraced. */
void segment_close(const struct segment *segment);

#endif
