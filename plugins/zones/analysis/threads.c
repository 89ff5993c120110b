/* A thread's open zones and frames: all but the usual begin and end, which analysis.h has. */
#include "plugins/zones/analysis/analysis.h"

enum { FIRST_DEPTH = 4 };

struct thread *thread_new(struct analysis *analysis, struct track place)
{
	struct thread *thread = xcalloc(1, sizeof *thread);
	thread->top = thread->stack = xcalloc(FIRST_DEPTH + 1, sizeof *thread->stack);
	thread->last = thread->stack + FIRST_DEPTH;
	thread->place = place;
	thread->track = analysis_track(analysis, place);
	thread->stack->path = paths_of_thread(analysis, place);
	return thread;
}

static void note_fault(struct analysis *analysis, struct name *name, uint64_t begin,
		       enum fault fault)
{
	if (analysis_counts(analysis, begin) || analysis->divert)
		name->found.faults[fault]++;
}

/* Takes the innermost zone off uncounted. What ended inside it still counts as inside the next. */
static void drop_zone(struct thread *thread)
{
	struct open_zone *zone = thread->top--;
	thread->top->inner += zone->inner;
	if (zone->recursion)
		(zone - zone->recursion)->inner_same += zone->inner_same;
}

static void abandon_zones(struct analysis *analysis, struct thread *thread,
			  const struct open_zone *staying, enum fault fault)
{
	for (; thread->top > staying; drop_zone(thread))
		note_fault(analysis, thread->top->name, thread->top->begin, fault);
}

/* Zones that are begun and never ended pile up. The outer half goes, so that new ones are timed. */
static void shed_outer_zones(struct analysis *analysis, struct thread *thread)
{
	const uint32_t half = DEPTH_LIMIT / 2;
	for (uint32_t i = 1; i <= half; i++) {
		struct open_zone *zone = &thread->stack[i];
		note_fault(analysis, zone->name, zone->begin, FAULT_TOO_DEEP);
		*zone = zone[half];
		if (zone->recursion >= i)
			zone->recursion = 0;
	}
	thread->top -= half;
}

void thread_grow(struct analysis *analysis, struct thread *thread)
{
	size_t depth = (size_t)(thread->top - thread->stack);
	if (depth == DEPTH_LIMIT) {
		shed_outer_zones(analysis, thread);
		return;
	}
	thread->stack = xreallocarray(thread->stack, 2 * depth + 1, sizeof *thread->stack);
	thread->top = thread->stack + depth;
	thread->last = thread->stack + 2 * depth;
}

struct open_zone *thread_find_zone(const struct thread *thread, const struct name *name)
{
	for (struct open_zone *zone = thread->top; zone->names & name->bit; zone--)
		if (zone->name == name)
			return zone;
	return thread->stack;
}

void thread_end_unusually(struct analysis *analysis, struct thread *thread, struct name *name)
{
	struct open_zone *zone = name ? thread_find_zone(thread, name) : thread->top;
	if (zone == thread->stack) {
		if (thread->inherited)
			thread->inherited--;
		else
			note_fault(analysis, name ?: analysis_name(analysis, "[no name]"),
				   thread->clock, FAULT_UNBEGUN);
		return;
	}
	abandon_zones(analysis, thread, zone, FAULT_UNENDED);
	if (!zone->ran_backwards && analysis_counts(analysis, zone->begin)) {
		thread->top--;
		thread_count_zone(analysis, thread, *zone, thread->clock);
		return;
	}
	if (zone->ran_backwards)
		note_fault(analysis, zone->name, zone->begin, FAULT_BACKWARDS);
	else if (analysis->divert)
		analysis->divert(analysis->context, zone->name, zone->begin, thread->clock);
	else
		analysis->facts.marks_outside++;
	drop_zone(thread);
}

void thread_reset(struct analysis *analysis, struct thread *thread, enum fault fault)
{
	abandon_zones(analysis, thread, thread->stack, fault);
	free(thread->frames.items);
	thread->frames.items = NULL;
	thread->frames.count = 0;
}

void thread_end(struct analysis *analysis, struct thread *thread)
{
	if (!thread)
		return;
	thread_reset(analysis, thread, FAULT_UNENDED);
	free(thread->stack);
	free(thread);
}

void thread_set_clock(struct thread *thread, uint64_t time)
{
	if (time < thread->clock) {
		for (struct open_zone *zone = thread->top;
		     zone > thread->stack && !zone->ran_backwards; zone--)
			zone->ran_backwards = true;
		VECTOR_EACH(frame, thread->frames)
			frame->ran_backwards = true;
	}
	thread->clock = time;
}

void thread_pause(struct thread *thread, uint64_t ticks)
{
	for (struct open_zone *zone = thread->top; zone > thread->stack; zone--)
		zone->paused += ticks;
	VECTOR_EACH(frame, thread->frames)
		frame->paused += ticks;
}

static void count_frame(struct analysis *analysis, const struct thread *thread,
			const struct open_frame *frame)
{
	struct name *name = frame->name;
	uint64_t elapsed = thread->clock - frame->begin;
	uint64_t duration = elapsed - smaller(frame->paused, elapsed);
	if (!name->frame)
		name->frame = xcalloc(1, sizeof *name->frame);
	name->frame->total += duration;
	histogram_add(&name->frame->histogram, duration);
	if (duration >= name->frame->slow_from)
		tally_rank(name->frame, thread, name->found.text, frame->begin, duration);
	if (timeline_events_keep_span(&analysis->events, (int64_t)frame->begin, (int64_t)elapsed))
		analysis_add_span(analysis, frame->track, name->found.text, frame->begin,
				  thread->clock);
}

void thread_frame(struct analysis *analysis, struct thread *thread, struct name *name)
{
	VECTOR_EACH(frame, thread->frames) {
		if (frame->name != name)
			continue;
		if (frame->ran_backwards)
			note_fault(analysis, name, frame->begin, FAULT_BACKWARDS);
		else if (analysis_counts(analysis, frame->begin))
			count_frame(analysis, thread, frame);
		else
			analysis->facts.marks_outside++;
		*frame = (struct open_frame){ name, thread->clock, .track = frame->track };
		return;
	}
	struct track place = thread->place;
	place.name = name->found.text;
	*ARRAY_ADD(thread->frames.items, thread->frames.count) =
		(struct open_frame){ name, thread->clock,
				     .track = analysis_track(analysis, place) };
}

void tally_rank(struct tally *tally, const struct thread *thread, uint32_t text, uint64_t begin,
		uint64_t duration)
{
	tally->slowest_count += tally->slowest_count < SLOWEST_KEPT;
	size_t at = tally->slowest_count - 1;
	for (; at && tally->slowest[at - 1].duration < duration; at--)
		tally->slowest[at] = tally->slowest[at - 1];
	tally->slowest[at] = (struct instance){ text, thread->place, begin, duration };
	if (tally->slowest_count == SLOWEST_KEPT)
		tally->slow_from = tally->slowest[SLOWEST_KEPT - 1].duration + 1;
}
