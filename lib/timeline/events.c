#include "lib/timeline/events.h"

#include "lib/base/alloc.h"

enum { LAST_STEP_BITS = 62 }; /* one step then holds all of time */

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_time(const void *left, const void *right)
{
	const struct timeline_event *a = left, *b = right;
	if (a->track != b->track)
		return ORDER(a->track, b->track);
	return a->time_ns != b->time_ns ? ORDER(a->time_ns, b->time_ns) : ORDER(a->order, b->order);
}

static int by_name_and_time(const void *left, const void *right)
{
	const struct timeline_event *a = left, *b = right;
	return a->track == b->track && a->name != b->name ? ORDER(a->name, b->name) : by_time(a, b);
}

static int longest_first(const void *left, const void *right)
{
	const struct timeline_event *a = left, *b = right;
	return ORDER(b->duration_ns, a->duration_ns);
}

static int outermost_first(const void *left, const void *right)
{
	const struct timeline_event *a = left, *b = right;
	bool begin_together = a->track == b->track && a->time_ns == b->time_ns;
	return begin_together && longest_first(a, b) ? longest_first(a, b) : by_time(a, b);
}

static void sort(struct timeline_event_list *list, int (*compare)(const void *, const void *))
{
	size_t sorted = 1;
	while (sorted < list->count && compare(&list->items[sorted - 1], &list->items[sorted]) <= 0)
		sorted++;
	if (sorted < list->count)
		qsort(list->items, list->count, sizeof *list->items, compare);
}

/* The duration that would be at that index if the longest came first. It is found a byte at a time,
 * from the highest, since a sort takes ten times as long while a live workload may be waiting. */
static int64_t nth_longest(const struct timeline_event_list *spans, size_t index)
{
	uint64_t found = 0, all = 0;
	for (size_t i = 0; i < spans->count; i++)
		all |= (uint64_t)spans->items[i].duration_ns;
	for (int shift = (63 - __builtin_clzll(all | 1)) / 8 * 8; shift >= 0; shift -= 8) {
		size_t counts[256] = { 0 }, byte = 255;
		for (size_t i = 0; i < spans->count; i++) {
			uint64_t high = (uint64_t)spans->items[i].duration_ns >> shift;
			counts[high & 255] += high >> 8 == found;
		}
		for (; counts[byte] <= index; byte--)
			index -= counts[byte];
		found = found << 8 | byte;
	}
	return (int64_t)found;
}

static bool span_stays(const struct timeline_events *events, const struct timeline_event *span)
{
	return timeline_events_keep_span(events, span->time_ns, span->duration_ns);
}

static void halve_spans(struct timeline_events *events)
{
	struct timeline_event_list *spans = &events->lists[TIMELINE_SPAN];
	size_t target = spans->count / 2;
	int64_t too_short = nth_longest(spans, target / 2);
	if (too_short >= events->long_span_ns)
		events->long_span_ns = too_short + 1;
	for (unsigned *bits = &events->step_bits[TIMELINE_SPAN];; ++*bits) {
		size_t kept = 0;
		for (size_t i = 0; i < spans->count; i++)
			if (span_stays(events, &spans->items[i]))
				spans->items[kept++] = spans->items[i];
		spans->count = kept;
		if (kept <= target || *bits == LAST_STEP_BITS)
			return;
	}
}

/* Each of these reduces the events of one step to those that stay, and gives how many. */

static size_t keep_extremes(struct timeline_event *step, size_t count)
{
	size_t least = 0, greatest = 0, kept = 0;
	for (size_t i = 1; i < count; i++) {
		least = step[i].value < step[least].value ? i : least;
		greatest = step[i].value > step[greatest].value ? i : greatest;
	}
	for (size_t i = 0; i < count; i++)
		if (i == least || i == greatest || i == count - 1)
			step[kept++] = step[i];
	return kept;
}

/* From 0 to below 1, and the same in every run. Taking every Nth sample would follow a rhythm. */
static double draw(uint64_t seed)
{
	for (int i = 0; i < 3; i++)
		seed = (seed ^ seed >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	return (double)(seed >> 11) * 0x1p-53;
}

static size_t keep_one_sample(struct timeline_event *step, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		int64_t weight = step[0].duration_ns + step[i].duration_ns;
		weight = weight < TIMELINE_TIME_LIMIT ? weight : TIMELINE_TIME_LIMIT - 1;
		if (draw((uint64_t)step[0].order << 32 | step[i].order) * (double)weight <
		    (double)step[i].duration_ns)
			step[0] = step[i];
		step[0].duration_ns = weight;
	}
	return 1;
}

static bool share_step(const struct timeline_event *a, const struct timeline_event *b,
		       unsigned bits)
{
	return a->track == b->track && a->time_ns >> bits == b->time_ns >> bits &&
	       (a->name == b->name || bits == LAST_STEP_BITS);
}

/* The list is sorted by name and time. */
static void apply_grid(struct timeline_event_list *list, enum timeline_kind kind, unsigned bits)
{
	struct timeline_event *items = list->items;
	size_t kept = 0;
	for (size_t first = 0, end; first < list->count; first = end) {
		for (end = first + 1;
		     end < list->count && share_step(&items[first], &items[end], bits);)
			end++;
		size_t staying =
			kind == TIMELINE_COUNTER  ? keep_extremes(items + first, end - first)
			: kind == TIMELINE_SAMPLE ? keep_one_sample(items + first, end - first)
						  : 1;
		for (size_t i = 0; i < staying; i++)
			items[kept++] = items[first + i];
	}
	list->count = kept;
}

static void halve_points(struct timeline_events *events, enum timeline_kind kind)
{
	struct timeline_event_list *list = &events->lists[kind];
	size_t target = list->count / 2;
	unsigned *bits = &events->step_bits[kind];
	sort(list, by_name_and_time);
	for (*bits = *bits ? *bits : 1;; ++*bits) {
		apply_grid(list, kind, *bits);
		if (list->count <= target || *bits == LAST_STEP_BITS)
			return;
	}
}

static void count_kept(struct timeline_events *events)
{
	events->kept = 0;
	for (int kind = 0; kind < TIMELINE_KIND_COUNT; kind++)
		events->kept += events->lists[kind].count;
}

static void make_room(struct timeline_events *events)
{
	enum timeline_kind largest = 0;
	for (enum timeline_kind kind = 0; kind < TIMELINE_KIND_COUNT; kind++)
		if (events->lists[kind].count > events->lists[largest].count)
			largest = kind;
	if (largest == TIMELINE_SPAN)
		halve_spans(events);
	else
		halve_points(events, largest);
	count_kept(events);
}

void timeline_events_add(struct timeline_events *events, enum timeline_kind kind,
			 struct timeline_event event)
{
	event.order = (uint32_t)events->added++;
	if (events->kept >= events->budget)
		make_room(events);
	if (kind == TIMELINE_SPAN && !span_stays(events, &event))
		return;
	struct timeline_event_list *list = &events->lists[kind];
	if (list->count == events->capacities[kind]) {
		events->capacities[kind] = list->count ? 2 * list->count : 256;
		list->items = xreallocarray(list->items, events->capacities[kind], sizeof event);
	}
	list->items[list->count++] = event;
	events->kept++;
}

void timeline_events_finish(struct timeline_events *events)
{
	sort(&events->lists[TIMELINE_SPAN], outermost_first);
	for (enum timeline_kind kind = TIMELINE_SPAN + 1; kind < TIMELINE_KIND_COUNT; kind++) {
		struct timeline_event_list *list = &events->lists[kind];
		if (events->step_bits[kind]) {
			sort(list, by_name_and_time);
			apply_grid(list, kind, events->step_bits[kind]);
		}
		sort(list, by_time);
	}
	count_kept(events);
}

int64_t timeline_events_whole_from_ns(const struct timeline_events *events)
{
	int64_t step = INT64_C(1) << events->step_bits[TIMELINE_SPAN];
	return events->long_span_ns < step ? events->long_span_ns : step;
}

size_t timeline_events_nest(struct timeline_events *events)
{
	struct timeline_event_list *spans = &events->lists[TIMELINE_SPAN];
	AUTO_FREE int64_t *open_ends = xreallocarray(NULL, spans->count + 1, sizeof *open_ends);
	size_t kept = 0, depth = 0;
	for (size_t i = 0; i < spans->count; i++) {
		struct timeline_event span = spans->items[i];
		if (kept && spans->items[kept - 1].track != span.track)
			depth = 0;
		while (depth && open_ends[depth - 1] <= span.time_ns)
			depth--;
		if (depth && span.time_ns + span.duration_ns > open_ends[depth - 1])
			continue;
		open_ends[depth++] = span.time_ns + span.duration_ns;
		spans->items[kept++] = span;
	}
	size_t removed = spans->count - kept;
	spans->count = kept;
	events->kept -= removed;
	return removed;
}

void timeline_events_free(struct timeline_events *events)
{
	for (int kind = 0; kind < TIMELINE_KIND_COUNT; kind++)
		free(events->lists[kind].items);
	*events = (struct timeline_events){ 0 };
}
