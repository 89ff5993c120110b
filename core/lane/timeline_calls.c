/* The host calls of summarize that give a timeline. */
#include <inttypes.h>
#include <math.h>

#include "core/lane/host_calls.h"
#include "core/lane/results.h"
#include "core/lane/timeline_builder.h"

enum { TIMELINE_LIMIT = 8 };

static profrun_set *host_timeline(profrun_job *calls, const char *name)
{
	profrun_set *set = results_add_set(calls, SHAPE_TIMELINE, name);
	if (++set->results->timeline_count > TIMELINE_LIMIT)
		worker_quit(WORKER_FLOODED, "gave more than %d timelines", TIMELINE_LIMIT);
	set->timeline = timeline_builder_new(((struct job *)calls)->frames);
	return set;
}

static uint32_t host_track(profrun_set *set, const struct profrun_track *track)
{
	results_check_shape(set, SHAPE_TIMELINE, "track");
	if (!track)
		MISUSE("called track() with no track");
	if (track->unit)
		job_need(track->name, "track", "name for a counter");
	return timeline_builder_track(set->timeline, track);
}

/* False for a track that came after the limit, whose events are only counted. */
static bool check_place(profrun_set *set, const char *call, bool wants_counter, uint32_t track,
			int64_t ns)
{
	results_check_shape(set, SHAPE_TIMELINE, call);
	const struct timeline *timeline = &set->timeline->timeline;
	if (ns < 0 || ns >= TIMELINE_TIME_LIMIT)
		MISUSE("called %s() with the time %" PRId64 ", which is not from 0 to 2^62 ns",
		       call, ns);
	if (track == TIMELINE_NO_TRACK && timeline->tracks.count == TIMELINE_TRACK_LIMIT) {
		set->timeline->without_track++;
		return false;
	}
	if (track >= timeline->tracks.count)
		MISUSE("called %s() with a track that track() did not give", call);
	if (wants_counter != (timeline->tracks.items[track].unit != NULL))
		MISUSE("called %s() on a track %s a unit", call,
		       wants_counter ? "without" : "with");
	return true;
}

static int64_t checked_duration(const char *call, int64_t begin_ns, int64_t end_ns)
{
	if (end_ns < begin_ns || end_ns >= TIMELINE_TIME_LIMIT)
		MISUSE("called %s() with an end before its beginning, or past 2^62 ns", call);
	return end_ns - begin_ns;
}

static uint32_t stack_number(profrun_set *set, const char *call, const struct profrun_frame *stack,
			     size_t depth)
{
	results_check_stack(stack, depth, call);
	size_t used_before = call_tree_memory_used(&set->timeline->tree);
	uint32_t number = timeline_builder_stack(set->timeline, stack, depth);
	results_charge_stacks(set->results,
			      call_tree_memory_used(&set->timeline->tree) - used_before);
	return number;
}

static uint32_t name_number(profrun_set *set, const char *call, const char *name)
{
	job_need(name, call, "name");
	return timeline_builder_name(set->timeline, name);
}

static void add(profrun_set *set, enum timeline_kind kind, struct timeline_event event)
{
	timeline_events_add(&set->timeline->timeline.events, kind, event);
}

static void host_span(profrun_set *set, uint32_t track, const char *name, int64_t begin_ns,
		      int64_t end_ns, const struct profrun_frame *stack, size_t depth)
{
	if (check_place(set, "span", false, track, begin_ns))
		add(set, TIMELINE_SPAN,
		    (struct timeline_event){ .time_ns = begin_ns,
					     .duration_ns =
						     checked_duration("span", begin_ns, end_ns),
					     .track = track,
					     .name = name_number(set, "span", name),
					     .stack = stack_number(set, "span", stack, depth) });
}

static void host_instant(profrun_set *set, uint32_t track, const char *name, int64_t ns)
{
	if (check_place(set, "instant", false, track, ns))
		add(set, TIMELINE_INSTANT,
		    (struct timeline_event){ .time_ns = ns,
					     .track = track,
					     .name = name_number(set, "instant", name) });
}

static void host_counter(profrun_set *set, uint32_t track, int64_t ns, double value)
{
	if (check_place(set, "counter", true, track, ns) && isfinite(value))
		add(set, TIMELINE_COUNTER,
		    (struct timeline_event){ .time_ns = ns, .value = value, .track = track });
}

static void host_timed_sample(profrun_set *set, uint32_t track, int64_t ns, int64_t weight_ns,
			      const struct profrun_frame *stack, size_t depth)
{
	static const struct profrun_frame unknown = { 0 };
	if (weight_ns < 0 || weight_ns >= TIMELINE_TIME_LIMIT)
		MISUSE("called timed_sample() with a weight that is not from 0 to 2^62 ns");
	if (check_place(set, "timed_sample", false, track, ns))
		add(set, TIMELINE_SAMPLE,
		    (struct timeline_event){ .time_ns = ns,
					     .duration_ns = weight_ns,
					     .track = track,
					     .stack = stack_number(set, "timed_sample",
								   depth ? stack : &unknown,
								   depth ? depth : 1) });
}

static void host_wake(profrun_set *set, uint32_t waker, int64_t ns, uint32_t woken,
		      int64_t running_ns)
{
	if (check_place(set, "wake", false, waker, ns) &&
	    check_place(set, "wake", false, woken, running_ns))
		add(set, TIMELINE_WAKE,
		    (struct timeline_event){ .time_ns = ns,
					     .duration_ns =
						     checked_duration("wake", ns, running_ns),
					     .track = waker,
					     .woken_track = woken });
}

static void host_thinned(profrun_set *set, uint64_t left_out, int64_t whole_from_ns)
{
	results_check_shape(set, SHAPE_TIMELINE, "thinned");
	struct timeline *timeline = &set->timeline->timeline;
	if (left_out >= (uint64_t)(TIMELINE_TIME_LIMIT - timeline->left_out))
		MISUSE("called thinned() for 2^62 events or more");
	timeline->left_out += (int64_t)left_out;
	if (whole_from_ns > timeline->whole_from_ns)
		timeline->whole_from_ns = whole_from_ns;
}

void timeline_add_calls(profrun_job *calls)
{
	calls->timeline = host_timeline;
	calls->track = host_track;
	calls->span = host_span;
	calls->instant = host_instant;
	calls->counter = host_counter;
	calls->timed_sample = host_timed_sample;
	calls->wake = host_wake;
	calls->thinned = host_thinned;
}
