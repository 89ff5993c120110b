/* The timeline's tracks, spans and instants, and the counters. */
#include "plugins/zones/analysis/analysis.h"

enum { LEAST, GREATEST, LAST, EXTREME_COUNT };

/* Once the timeline is being thinned, the values of one step of its grid wait here, since it keeps
 * only these. To give it all of them would have it sort them again and again. */
struct counter {
	struct timeline_event extremes[EXTREME_COUNT];
	bool is_waiting;
};

uint32_t analysis_track(struct analysis *analysis, struct track place)
{
	uint32_t key[] = { place.pid,	 place.tid,  place.process,
			   place.thread, place.name, place.is_counter };
	return analysis->track_numbers.count < TIMELINE_TRACK_LIMIT
		       ? intern_add(&analysis->track_numbers, key, sizeof key)
		       : intern_find(&analysis->track_numbers, key, sizeof key);
}

void analysis_add_span(struct analysis *analysis, uint32_t track, uint32_t text, uint64_t begin,
		       uint64_t end)
{
	if (track == NO_NUMBER) {
		analysis->facts.whole_from_ns =
			larger(analysis->facts.whole_from_ns, end - begin + 1);
		return;
	}
	timeline_events_add(&analysis->events, TIMELINE_SPAN,
			    (struct timeline_event){ .time_ns = (int64_t)begin,
						     .duration_ns = (int64_t)(end - begin),
						     .track = track,
						     .name = text });
}

void thread_instant(struct analysis *analysis, const struct thread *thread, const struct name *name)
{
	analysis->facts.left_out++; /* until it is found to be kept */
	if (thread->track != NO_NUMBER)
		timeline_events_add(&analysis->events, TIMELINE_INSTANT,
				    (struct timeline_event){ .time_ns = (int64_t)thread->clock,
							     .track = thread->track,
							     .name = name->found.text });
}

static void flush_counter(struct analysis *analysis, struct counter *counter)
{
	const struct timeline_event *extremes = counter->extremes;
	for (size_t i = 0; counter->is_waiting && i < EXTREME_COUNT; i++)
		if (i == LAST || extremes[i].value != extremes[LAST].value)
			timeline_events_add(&analysis->events, TIMELINE_COUNTER, extremes[i]);
	counter->is_waiting = false;
}

void counters_flush(struct analysis *analysis)
{
	for (size_t i = 0; i < analysis->counters.count; i++)
		flush_counter(analysis, &analysis->counters.items[i]);
}

static void draw_value(struct analysis *analysis, struct timeline_event event)
{
	while (analysis->counters.count <= event.track)
		(void)ARRAY_ADD(analysis->counters.items, analysis->counters.count);
	struct counter *counter = &analysis->counters.items[event.track];
	struct timeline_event *extremes = counter->extremes;
	unsigned bits = analysis->events.step_bits[TIMELINE_COUNTER];
	if (!bits || event.time_ns >> bits != extremes[LAST].time_ns >> bits)
		flush_counter(analysis, counter);
	if (!counter->is_waiting || event.value < extremes[LEAST].value)
		extremes[LEAST] = event;
	if (!counter->is_waiting || event.value > extremes[GREATEST].value)
		extremes[GREATEST] = event;
	if (!counter->is_waiting || event.time_ns >= extremes[LAST].time_ns)
		extremes[LAST] = event;
	counter->is_waiting = true;
}

void thread_counter(struct analysis *analysis, const struct thread *thread, struct name *name,
		    double value)
{
	if (!analysis_counts(analysis, thread->clock)) {
		analysis->facts.marks_outside++;
		return;
	}
	struct counter_values *values = &name->found.counter;
	if (!values->count || value < values->least)
		values->least = value;
	if (!values->count++ || value > values->greatest)
		values->greatest = value;
	if (thread->clock >= values->last_time) {
		values->last_time = thread->clock;
		values->last = value;
	}
	struct track place = { .pid = thread->place.pid,
			       .process = thread->place.process,
			       .name = name->found.text,
			       .is_counter = true };
	uint32_t track = name->number == NAME_OTHER ? NO_NUMBER : analysis_track(analysis, place);
	if (track != NO_NUMBER)
		draw_value(analysis, (struct timeline_event){ .time_ns = (int64_t)thread->clock,
							      .value = value,
							      .track = track });
}
