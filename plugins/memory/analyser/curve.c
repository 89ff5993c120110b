#include "plugins/memory/analyser/curve.h"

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

static void double_width(struct curve_builder *curve)
{
	struct interval *intervals = curve->closed.items;
	unsigned bits = ++curve->width_bits;
	size_t last = 0;
	for (size_t i = 1; i < curve->closed.count; i++) {
		if (intervals[i].first_ns >> bits == intervals[last].first_ns >> bits)
			merge(&intervals[last], &intervals[i]);
		else
			intervals[++last] = intervals[i];
	}
	curve->closed.count = last + 1;
}

bool curve_close(struct curve_builder *curve, uint64_t live_bytes)
{
	curve->open.last_bytes = live_bytes;
	return !curve->open_until_ns || VECTOR_PUSH(curve->closed, curve->open);
}

bool curve_advance(struct curve_builder *curve, uint64_t time_ns, uint64_t live_bytes)
{
	if (curve->open_until_ns == UINT64_MAX)
		return true;
	if (!curve_close(curve, live_bytes))
		return false;
	while (curve->closed.count >= INTERVAL_LIMIT)
		double_width(curve);
	curve->open = (struct interval){ .first_ns = time_ns,
					 .high_bytes = live_bytes,
					 .high_ns = time_ns };
	curve->open_until_ns =
		add_saturating(time_ns | ((UINT64_C(1) << curve->width_bits) - 1), 1);
	return true;
}
