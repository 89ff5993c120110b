/* Events whose order in a file says nothing, held until they can be analysed in the order of time.
 * Tools write a span when it ends, and so before the one that contains it. */
#ifndef PLUGINS_ZONES_READ_REPLAY_H
#define PLUGINS_ZONES_READ_REPLAY_H

#include "plugins/zones/analysis/analysis.h"

enum held_kind {
	HELD_SPAN,
	HELD_ASYNC, /* a span that does not keep its thread busy, and so does not nest */
	HELD_INSTANT,
	HELD_COUNTER
};

struct held_event {
	uint64_t time, end; /* the same, but for a span */
	double value;
	uint32_t thread, order;
	uint16_t name, kind;
};

/* Sorts the events, and analyses them. `thread` is an index into `places`. */
void replay(struct analysis *analysis, struct held_event *events, size_t count,
	    const struct track *places);

#endif
