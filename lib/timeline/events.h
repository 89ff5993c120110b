/* The events of a timeline, kept within a budget however many are added, in whatever order.
 *
 * At the budget, the most numerous kind is halved by making its grid of time coarser. A grid's step
 * is a power of two, and it holds for the whole timeline, so early and late parts are thinned
 * alike.
 *
 *   spans     The longest stay, and so do those that cross a line of the grid. A span that stays
 *             therefore keeps all the spans that contain it.
 *   counters  The least, the greatest and the last value of each step stay.
 *   samples   One for each step stays, drawn by weight, and it takes the weight of the others.
 *   instants  The first of each name in a step stays, and of wakes the first to each track. */
#ifndef LIB_TIMELINE_EVENTS_H
#define LIB_TIMELINE_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TIMELINE_TIME_LIMIT (INT64_C(1) << 62) /* times and durations are from 0 to below this */

enum { TIMELINE_BUDGET = 1 << 20, TIMELINE_TRACK_LIMIT = 1 << 15 };

enum timeline_kind {
	TIMELINE_SPAN,
	TIMELINE_INSTANT,
	TIMELINE_COUNTER,
	TIMELINE_SAMPLE,
	TIMELINE_WAKE,
	TIMELINE_KIND_COUNT
};

struct timeline_event {
	int64_t time_ns;
	union {
		/* How long a span lasted, a sample stands for, or a woken thread took to run. */
		int64_t duration_ns;
		double value; /* of a counter */
	};
	uint32_t track;
	union {
		uint32_t name; /* of a span or an instant; else 0 */
		uint32_t woken_track;
	};
	uint32_t stack; /* 0 for none */
	uint32_t order; /* of adding, which breaks ties */
};

struct timeline_event_list {
	struct timeline_event *items;
	size_t count;
};

/* Starts zeroed, but for `budget`: at least 32 for each track in use, or it may be exceeded. */
struct timeline_events {
	size_t budget;
	struct timeline_event_list lists[TIMELINE_KIND_COUNT];
	uint64_t added;

	size_t kept, capacities[TIMELINE_KIND_COUNT];
	unsigned step_bits[TIMELINE_KIND_COUNT]; /* 0 until that kind is thinned */
	int64_t long_span_ns;
};

/* False for a span that would be left out at once, and so need not be added. */
static inline bool timeline_events_keep_span(const struct timeline_events *events, int64_t time_ns,
					     int64_t duration_ns)
{
	return duration_ns >= events->long_span_ns ||
	       (time_ns ^ (time_ns + duration_ns)) >> events->step_bits[TIMELINE_SPAN];
}

void timeline_events_add(struct timeline_events *events, enum timeline_kind kind,
			 struct timeline_event event);
/* Thins the latest events like the others, and sorts each list by track and then by time, with a
 * span before those that it contains. */
void timeline_events_finish(struct timeline_events *events);
/* Every span that lasted at least this long was kept. */
int64_t timeline_events_whole_from_ns(const struct timeline_events *events);
/* After finishing, removes each span that begins inside another and ends after it. Gives how many.
 */
size_t timeline_events_nest(struct timeline_events *events);
void timeline_events_free(struct timeline_events *events);

#endif
