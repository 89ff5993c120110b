/* Turns the marks of threads into figures, in memory that does not grow with their number.
 *
 * Each thread has a stack of its open zones. An end closes the innermost zone of its name, and
 * those inside that one never ended. A zone that closes is counted at once in its histogram and its
 * path, and only then offered to the timeline, so no figure depends on what the timeline keeps.
 * What cannot be paired or timed is counted as a fault of its name, and never has a duration.
 *
 * Times are ticks of the source's clock, below TIMELINE_TIME_LIMIT, until analysis_finish. The
 * inline functions run for every mark of a live workload, on a core that it may need. */
#ifndef PLUGINS_ZONES_ANALYSIS_ANALYSIS_H
#define PLUGINS_ZONES_ANALYSIS_ANALYSIS_H

#include "lib/base/intern.h"
#include "plugins/zones/analysis/findings.h"
#include "plugins/zones/analysis/histogram.h"
#include "plugins/zones/records.h"

enum {
	DEPTH_LIMIT = 1 << 14,
	PATH_DEPTH_LIMIT = 256,
	PATH_LIMIT = 1 << 17,
	SLOWEST_KEPT = 5, /* of each name */
	EVENT_BUDGET = 1 << 18
};

struct tally {
	uint64_t total;
	uint64_t slow_from; /* what is shorter is not among the slowest */
	size_t slowest_count;
	struct instance slowest[SLOWEST_KEPT]; /* longest first */
	struct histogram histogram;
};

struct name {
	struct path *last_outer, *last_path; /* where it was last begun */
	uint64_t bit; /* one of 64, which saves searching a deep stack that lacks the name */
	uint32_t number;
	struct tally zone, *frame;
	struct found_name found;
};

struct path {
	uint64_t count, self;
	uint32_t recursion; /* how many levels out the same name is open, or 0 */
	uint32_t number, depth;
	bool is_folded; /* it stands for all paths to its name that were past the limits */
	struct found_path found;
};

struct open_zone {
	struct name *name;
	struct path *path;
	uint64_t begin;
	uint64_t inner, inner_same; /* the time of the zones in it, and of those with its name */
	uint64_t paused;
	uint64_t names; /* the bits of its own name and of those around it */
	uint32_t recursion;
	bool ran_backwards;
};

struct open_frame {
	struct name *name;
	uint64_t begin, paused;
	uint32_t track;
	bool ran_backwards;
};

struct thread {
	struct open_zone *top, *stack, *last; /* stack[0] is no zone, and has the thread's path */
	uint64_t clock;
	uint32_t track;
	uint32_t inherited; /* so many ends with no begin are no fault */
	struct track place;
	FINDINGS_LIST(struct open_frame) frames;
};

struct counter;

struct analysis {
	/* Only what begins in this stretch of time counts. */
	uint64_t from, length;
	/* If set, with a length of 0, it gets each zone that closes. */
	void (*divert)(void *context, struct name *name, uint64_t begin, uint64_t end);
	void *context;

	struct timeline_events events;
	struct findings_facts facts;
	struct texts texts;
	struct intern name_numbers, path_numbers, track_numbers;
	FINDINGS_LIST(struct name *) names;
	FINDINGS_LIST(struct path *) paths;
	FINDINGS_LIST(struct counter) counters; /* by track */
	struct path *folded;
};

void analysis_init(struct analysis *analysis);
/* A time in ns is `origin_ns` and the ticks since `origin`. It frees the analysis. */
void analysis_finish(struct analysis *analysis, uint64_t origin, int64_t origin_ns,
		     double ns_per_tick, struct findings *findings);

/* Both give a stand-in once there are too many. */
uint32_t analysis_text(struct analysis *analysis, const char *text);
struct name *analysis_name(struct analysis *analysis, const char *text);

struct thread *thread_new(struct analysis *analysis, struct track place);
/* Gives up its open zones for that reason, and its open frames. */
void thread_reset(struct analysis *analysis, struct thread *thread, enum fault fault);
void thread_end(struct analysis *analysis, struct thread *thread); /* frees it; accepts NULL */
/* The next events happen at this time. If it is earlier, nothing that is open gets a duration. */
void thread_set_clock(struct thread *thread, uint64_t time);
/* Leaves that time out of all that is open. */
void thread_pause(struct thread *thread, uint64_t ticks);
void thread_frame(struct analysis *analysis, struct thread *thread, struct name *name);
void thread_counter(struct analysis *analysis, const struct thread *thread, struct name *name,
		    double value);
void thread_instant(struct analysis *analysis, const struct thread *thread,
		    const struct name *name);

/* For this folder. */
uint32_t analysis_track(struct analysis *analysis, struct track place); /* or NO_NUMBER */
struct path *paths_of_thread(struct analysis *analysis, struct track place);
struct path *paths_find(struct analysis *analysis, const struct thread *thread, struct name *name,
			uint32_t *recursion);
/* The innermost open zone of that name, or else thread->stack. */
struct open_zone *thread_find_zone(const struct thread *thread, const struct name *name);
void thread_grow(struct analysis *analysis, struct thread *thread);
void thread_end_unusually(struct analysis *analysis, struct thread *thread, struct name *name);
void tally_rank(struct tally *tally, const struct thread *thread, uint32_t text, uint64_t begin,
		uint64_t duration);
void analysis_add_span(struct analysis *analysis, uint32_t track, uint32_t text, uint64_t begin,
		       uint64_t end);
void counters_flush(struct analysis *analysis);

#define ANALYSIS_HOT static inline __attribute__((always_inline))

ANALYSIS_HOT bool analysis_counts(const struct analysis *analysis, uint64_t begin)
{
	return begin - analysis->from < analysis->length;
}

/* Counts a zone that lay directly inside thread->top, and ends now. */
ANALYSIS_HOT void thread_count_zone(struct analysis *analysis, struct thread *thread,
				    struct open_zone zone, uint64_t end)
{
	struct tally *tally = &zone.name->zone;
	uint64_t duration = end - zone.begin - smaller(zone.paused, end - zone.begin);
	zone.path->count++;
	zone.path->self += duration - zone.inner;
	tally->total += duration - zone.inner_same;
	thread->top->inner += duration;
	if (UNLIKELY(zone.recursion))
		(thread->top + 1 - zone.recursion)->inner_same += duration;
	histogram_add(&tally->histogram, duration);
	if (UNLIKELY(duration >= tally->slow_from))
		tally_rank(tally, thread, zone.name->found.text, zone.begin, duration);
	if (UNLIKELY(timeline_events_keep_span(&analysis->events, (int64_t)zone.begin,
					       (int64_t)(end - zone.begin))))
		analysis_add_span(analysis, thread->track, zone.name->found.text, zone.begin, end);
}

ANALYSIS_HOT void thread_begin_zone(struct analysis *analysis, struct thread *thread,
				    struct name *name, uint64_t time)
{
	if (UNLIKELY(thread->top == thread->last))
		thread_grow(analysis, thread);
	struct open_zone *zone = thread->top + 1;
	*zone = (struct open_zone){ name, name->last_path, time,
				    .names = thread->top->names | name->bit };
	if (LIKELY(name->last_outer == thread->top->path))
		zone->recursion = zone->path->recursion;
	else
		zone->path = paths_find(analysis, thread, name, &zone->recursion);
	thread->top = zone;
}

/* A NULL name ends the innermost zone. */
ANALYSIS_HOT void thread_end_zone(struct analysis *analysis, struct thread *thread,
				  struct name *name, uint64_t time)
{
	const struct open_zone *zone = thread->top;
	if (UNLIKELY(!name || zone->name != name || zone->ran_backwards ||
		     !analysis_counts(analysis, zone->begin))) {
		thread->clock = time;
		thread_end_unusually(analysis, thread, name);
		return;
	}
	thread->top--;
	thread_count_zone(analysis, thread, *zone, time);
}

/* A begin and its end with nothing between them, as most zones are. */
ANALYSIS_HOT void thread_whole_zone(struct analysis *analysis, struct thread *thread,
				    struct name *name, uint64_t begin, uint64_t end)
{
	if (LIKELY(name->last_outer == thread->top->path && analysis_counts(analysis, begin))) {
		struct open_zone zone = { name, name->last_path, begin,
					  .recursion = name->last_path->recursion };
		thread_count_zone(analysis, thread, zone, end);
		return;
	}
	thread_begin_zone(analysis, thread, name, begin);
	thread_end_zone(analysis, thread, name, end);
}

#endif
