/* Live bytes over time, in a bounded number of intervals. Each keeps its highest value, so no
 * spike is lost when they are merged. */
#ifndef PLUGINS_MEMORY_ANALYSER_CURVE_H
#define PLUGINS_MEMORY_ANALYSER_CURVE_H

#include "lib/trace/store.h"

struct interval {
	uint64_t first_ns, last_ns; /* of its events */
	uint64_t high_bytes, high_ns, last_bytes;
};

/* Starts zeroed. An event at or after `open_until_ns` needs curve_advance first. */
struct curve_builder {
	struct interval open;
	uint64_t open_until_ns;
	unsigned width_bits;
	VECTOR(struct interval) closed;
};

/* `live_bytes` is the value before the event. */
bool curve_advance(struct curve_builder *curve, uint64_t time_ns, uint64_t live_bytes);
bool curve_close(struct curve_builder *curve, uint64_t live_bytes);

#endif
