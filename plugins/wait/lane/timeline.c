#include "plugins/wait/lane/timeline.h"

#define RUNNING "running"
#define PREEMPTED "waiting for a CPU"

static uint32_t track_of(struct wait_timeline *timeline, uint32_t number)
{
	const struct wording *wording = timeline->wording;
	const struct log_thread *thread = &wording->log->threads[number];
	const struct profrun_track track = { wording->log->processes[thread->process].pid,
					     thread->tid, wording->processes[thread->process],
					     wording->threads[number] };
	if (!timeline->tracks[number])
		timeline->tracks[number] = 1 + wording->job->track(timeline->set, &track);
	return timeline->tracks[number] - 1;
}

static void add_span(const struct wait_timeline *timeline, uint32_t track, const char *name,
		     int64_t start, int64_t end, uint32_t stack)
{
	const struct wording *wording = timeline->wording;
	start = start > timeline->walk->start ? start : timeline->walk->start;
	end = end < timeline->walk->end ? end : timeline->walk->end;
	if (start >= end)
		return;
	AUTO_FREE struct profrun_frame *frames = wording_frames(wording, stack, 0);
	wording->job->span(timeline->set, track, name, start, end, frames,
			   wording->log->stacks[stack].depth);
}

static void add_stretch(struct wait_timeline *timeline)
{
	const struct wording *wording = timeline->wording;
	const struct interval *stretch = &timeline->stretch;
	if (!stretch->thread)
		return;
	bool is_blocked = stretch->type == INTERVAL_BLOCKED;
	AUTO_FREE char *name =
		xasprintf("%s%s%s", wording->threads[stretch->thread], is_blocked ? " " : "",
			  is_blocked ? wording->causes[stretch->cause] : "");
	add_span(timeline, timeline->path_track, name, stretch->start, stretch->end,
		 stretch->stack);
}

/* A thread's time awake is one stretch, however often it was preempted. */
static void take_path(void *context, const struct interval *interval, int64_t start, int64_t end)
{
	struct wait_timeline *timeline = context;
	struct interval *stretch = &timeline->stretch;
	struct interval piece = { start, end, .thread = interval->thread };
	if (interval->type == INTERVAL_BLOCKED && start < interval->woken) {
		piece.type = INTERVAL_BLOCKED;
		piece.cause = interval->cause;
		piece.stack = interval->stack;
	}
	if (stretch->start == end && stretch->thread == piece.thread &&
	    stretch->type == piece.type && stretch->stack == piece.stack &&
	    stretch->cause == piece.cause) {
		stretch->start = start;
		return;
	}
	add_stretch(timeline);
	*stretch = piece;
}

void wait_timeline_start(struct wait_timeline *timeline, const struct wording *wording,
			 struct walk *walk)
{
	profrun_job *job = wording->job;
	*timeline = (struct wait_timeline){ wording, walk, job->timeline(job, "threads"),
					    xcalloc(wording->log->thread_count, sizeof(uint32_t)) };
	timeline->path_track =
		job->track(timeline->set, &(struct profrun_track){ .name = "critical path" });
	walk->on_path = take_path;
	walk->context = timeline;
}

void wait_timeline_add(struct wait_timeline *timeline, const struct interval *interval)
{
	const struct wording *wording = timeline->wording;
	if (interval->end <= timeline->walk->start || interval->start > timeline->walk->end)
		return;
	uint32_t track = track_of(timeline, interval->thread);
	if (interval->type == INTERVAL_SAMPLE) {
		AUTO_FREE struct profrun_frame *frames =
			wording_frames(wording, interval->stack, 0);
		wording->job->timed_sample(timeline->set, track, interval->end, interval->weight,
					   frames, wording->log->stacks[interval->stack].depth);
	} else if (interval->type != INTERVAL_BLOCKED) {
		add_span(timeline, track, interval->type == INTERVAL_RUNNING ? RUNNING : PREEMPTED,
			 interval->start, interval->end, 0);
	} else {
		add_span(timeline, track, PREEMPTED, interval->woken, interval->end, 0);
		add_span(timeline, track, wording->causes[interval->cause], interval->start,
			 interval->woken, interval->stack ?: interval->call);
		if (interval->waker && interval->end <= timeline->walk->end)
			wording->job->wake(timeline->set, track_of(timeline, interval->waker),
					   interval->woken, track, interval->end);
	}
}

void wait_timeline_finish(struct wait_timeline *timeline)
{
	add_stretch(timeline);
	free(timeline->tracks);
}
