#include "plugins/wait/lane/walk.h"

#include "lib/base/clock.h"

/* What a thread that has been told to stop may need to do so, on a busy machine. */
#define STOPPING_NS (10 * NS_PER_MS)

enum { HOPS_AT_ONE_MOMENT = 16, BRIEF_PART = 10 };

static int64_t later(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static int64_t earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

void walk_start(struct walk *walk, const struct log *log, int64_t start, int64_t end,
		uint32_t thread)
{
	*walk = (struct walk){ log, start, end, .thread = thread, .time = end };
	walk->threads = xcalloc(log->thread_count, sizeof *walk->threads);
}

static void add_interval(struct walk *walk, struct account *account,
			 const struct interval *interval, int64_t start, int64_t end,
			 bool is_unexplained)
{
	struct entry_key key = { interval->thread, .activity = ACTIVITY_RUNNING };
	if (interval->type == INTERVAL_BLOCKED) {
		account_add_wait(account, interval, start, end, is_unexplained);
		return;
	}
	if (interval->type == INTERVAL_PREEMPTED) {
		key.activity = ACTIVITY_PREEMPTED;
		key.stack = interval->stack ?: walk->threads[interval->thread].next_sample;
	}
	account_add(account, key, end - start, false);
}

static void go_back(struct walk *walk, const struct interval *interval, int64_t time)
{
	if (walk->on_path && interval)
		walk->on_path(walk->context, interval, time, walk->time);
	walk->threads[walk->thread].path_ns += walk->time - time;
	walk->time = time;
	walk->hops = 0;
}

/* For time in which the thread has no interval: after its end, or before its start. */
static void step_outside_life(struct walk *walk, int64_t limit)
{
	const struct log_thread *thread = &walk->log->threads[walk->thread];
	bool has_ended = walk->time > thread->end;
	if (walk->time <= thread->start && thread->creator) {
		walk->thread = thread->creator;
		walk->left.thread = 0;
		return;
	}
	int64_t time = has_ended ? later(limit, thread->end) : limit;
	struct entry_key key = { walk->thread,
				 .activity = has_ended ? ACTIVITY_EXITING : ACTIVITY_UNTRACED };
	account_add(&walk->path, key, walk->time - time, !has_ended);
	go_back(walk, NULL, time);
}

/* A thread waits for a lock's holder only because their times happen to meet, and not for anything
 * that the holder did earlier. The kernel's own locks show as waits of other kinds. */
static bool is_chance_meeting(const struct log *log, const struct interval *wait)
{
	enum wait_kind kind = log->causes[wait->cause].kind;
	if (kind == WAIT_UNKNOWN)
		return log->threads[wait->thread].process == log->threads[wait->waker].process &&
		       log->threads[wait->waker].end > wait->end;
	return wait_is_on_lock(kind) || kind == WAIT_FILE || kind == WAIT_SYNC ||
	       kind == WAIT_FILE_LOCK || kind == WAIT_PAGE_FAULT;
}

/* Whether the waker was idle in `wait` until the thread that `left` is of told it to stop.
 *
 * If that thread waited only briefly, the path through it is as long to within that wait, as when a
 * pool is joined at shutdown. A thread that sleeps in a loop needs up to one more round to notice.
 * But a single sleep that ran its course did hold the waiter up. */
static bool was_idle(const struct log *log, const struct interval *left,
		     const struct interval *wait)
{
	int64_t waited_ns = left->woken - left->start;
	if (wait->expiry == EXPIRY_ONCE && wait->woken > left->start)
		return false;
	if (wait->expiry == EXPIRY_AGAIN && log->threads[left->waker].end <= left->end &&
	    waited_ns <= wait->end - wait->start + STOPPING_NS)
		return true;
	return waited_ns <= (wait->woken - wait->start) / BRIEF_PART;
}

/* A busy thread that ends just after it is joined was told to, or else the two paths are a tie. */
static bool was_stopped(const struct log *log, const struct interval *left,
			const struct interval *awake)
{
	const struct log_thread *waker = &log->threads[left->waker];
	int64_t brief_ns = earlier(STOPPING_NS, (left->start - waker->start) / BRIEF_PART);
	return waker->process == log->threads[left->thread].process && waker->end <= left->end &&
	       awake->end >= left->start && left->woken - left->start <= brief_ns;
}

/* When to go back to the thread that the walk came from, or 0. */
static int64_t time_to_return(const struct walk *walk, const struct interval *interval)
{
	const struct interval *left = &walk->left;
	int64_t waited_ns = left->woken - left->start;
	if (!left->thread)
		return 0;
	if (interval->type == INTERVAL_BLOCKED && interval->ending != ENDING_THREAD &&
	    walk->time <= interval->woken && was_idle(walk->log, left, interval))
		return left->start;
	if (interval->type != INTERVAL_BLOCKED && was_stopped(walk->log, left, interval))
		return left->start;
	if (!is_chance_meeting(walk->log, left))
		return 0;
	return later(left->start - waited_ns, walk->log->threads[left->thread].start);
}

static void step(struct walk *walk, int64_t limit)
{
	const struct interval *interval = &walk->threads[walk->thread].interval;
	if (walk->time <= interval->start || walk->time > interval->end) {
		step_outside_life(walk, limit);
		return;
	}
	bool has_waker = interval->type == INTERVAL_BLOCKED && interval->ending == ENDING_THREAD;
	/* Estimated times can bring the walk to a thread just before its own wake-up, and can make
	 * threads seem to wake each other at one moment. */
	if (has_waker && walk->time <= interval->woken && walk->hops++ < HOPS_AT_ONE_MOMENT) {
		walk->left = *interval;
		walk->thread = interval->waker;
		return;
	}
	int64_t return_at = time_to_return(walk, interval);
	if (walk->time <= return_at) {
		walk->thread = walk->left.thread;
		walk->left.thread = 0;
		return;
	}
	limit = later(limit, return_at);
	int64_t time = later(limit, has_waker && walk->time > interval->woken ? interval->woken
									      : interval->start);
	add_interval(walk, &walk->path, interval, time, walk->time,
		     interval->ending != ENDING_OUTSIDE);
	go_back(walk, interval, time);
}

/* Every interval that ends after `limit` has been read, so each thread's is the one that it was in.
 */
static void walk_back_to(struct walk *walk, int64_t limit)
{
	limit = later(limit, walk->start);
	while (walk->time > limit)
		step(walk, limit);
}

static void add_sample(struct walk *walk, const struct interval *sample)
{
	walk->threads[sample->thread].next_sample = sample->stack;
	if (sample->end <= walk->start || sample->end > walk->end)
		return;
	account_add_sample(&walk->all, sample);
	if (sample->thread == walk->thread)
		account_add_sample(&walk->path, sample);
}

static void note_wait(struct walk *walk, const struct interval *wait, int64_t ns)
{
	struct entry_key key = { wait->thread, wait->stack,   wait->cause,
				 wait->call,   wait->holding, .ending = wait->ending };
	if (wait->weight)
		entry_for(&walk->stand_ins, key)->ns += wait->weight;
	if (!wait_is_on_lock(walk->log->causes[wait->cause].kind))
		return;
	if (wait->waker_call) {
		key = (struct entry_key){ 0, wait->waker_call, wait->cause, wait->call };
		entry_for(&walk->releases, key)->ns += ns;
	}
	key = (struct entry_key){ 0, wait->stack, wait->cause, wait->call };
	entry_for(&walk->wait_counts, key)->ns +=
		1 + (double)wait->weight / (wait->end - wait->start);
}

void walk_add(struct walk *walk, const struct interval *interval)
{
	struct walked_thread *thread = &walk->threads[interval->thread];
	walk_back_to(walk, interval->end);
	if (interval->type == INTERVAL_SAMPLE) {
		add_sample(walk, interval);
		return;
	}
	thread->interval = *interval;
	int64_t start = later(interval->start, walk->start),
		end = earlier(interval->end, walk->end);
	if (start < end)
		add_interval(walk, &walk->all, interval, start, end, false);
	if (interval->type != INTERVAL_BLOCKED)
		return;
	thread->next_sample = 0;
	if (start < end)
		note_wait(walk, interval, end - start);
}

void walk_finish(struct walk *walk)
{
	walk_back_to(walk, walk->start);
	account_settle(&walk->path, &walk->all, walk->stand_ins, walk->log);
	account_settle(&walk->all, &walk->all, walk->stand_ins, walk->log);
}

void walk_free(struct walk *walk)
{
	account_free(&walk->all);
	account_free(&walk->path);
	entries_free(walk->stand_ins);
	entries_free(walk->releases);
	entries_free(walk->wait_counts);
	free(walk->threads);
}
