#include "plugins/memory/analyser/timeline.h"

enum { INTERVAL_LIMIT = 256 };

static void merge(struct interval *earlier, const struct interval *later)
{
	if (later->high_bytes > earlier->high_bytes) {
		earlier->high_bytes = later->high_bytes;
		earlier->high_ns = later->high_ns;
	}
	earlier->last_ns = later->last_ns;
	earlier->last_bytes = later->last_bytes;
}

static void double_width(struct timeline *timeline)
{
	struct interval *intervals = timeline->closed.items;
	unsigned bits = ++timeline->width_bits;
	size_t last = 0;
	for (size_t i = 1; i < timeline->closed.count; i++) {
		if (intervals[i].first_ns >> bits == intervals[last].first_ns >> bits)
			merge(&intervals[last], &intervals[i]);
		else
			intervals[++last] = intervals[i];
	}
	timeline->closed.count = last + 1;
}

bool timeline_close(struct timeline *timeline, uint64_t live_bytes)
{
	timeline->open.last_bytes = live_bytes;
	return !timeline->open_until_ns || VECTOR_PUSH(timeline->closed, timeline->open);
}

bool timeline_advance(struct timeline *timeline, uint64_t time_ns, uint64_t live_bytes)
{
	if (timeline->open_until_ns == UINT64_MAX)
		return true;
	if (!timeline_close(timeline, live_bytes))
		return false;
	while (timeline->closed.count >= INTERVAL_LIMIT)
		double_width(timeline);
	timeline->open = (struct interval){ .first_ns = time_ns,
					    .high_bytes = live_bytes,
					    .high_ns = time_ns };
	timeline->open_until_ns =
		add_saturating(time_ns | ((UINT64_C(1) << timeline->width_bits) - 1), 1);
	return true;
}
