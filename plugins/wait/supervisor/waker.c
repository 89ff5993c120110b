#include "plugins/wait/supervisor/waker.h"

#include "lib/base/clock.h"

/* Two records of one happening, made at different places in the kernel, lie this close. */
#define SKEW_NS (100 * NS_PER_US)
/* A task's end is recorded before its memory is freed, and its parent is woken after. */
#define TEARDOWN_NS (2 * NS_PER_MS)
/* Time that may go to the wrong one of two threads, when the path passes from one to the other. */
#define HANDOVER_NS (500 * NS_PER_US)

enum { CANDIDATE_LIMIT = 8 };

/* What is known of the moment of the wake-up. */
struct wake_time {
	int64_t earliest, likely, latest;
};

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
	return value < low ? low : value > high ? high : value;
}

static int64_t skew(const struct model *model)
{
	return model->is_polled ? model->gap_ns : SKEW_NS;
}

/* A switch record says when a thread ran again. It may have been woken long before that. */
static struct wake_time time_wake(const struct model *model, struct task *task,
				  const struct interval *wait)
{
	if (task->waking.time > wait->start - SKEW_NS)
		return (struct wake_time){ task->waking.time, task->waking.time,
					   task->waking.time };
	struct wake_time time = { task->seen_blocked, wait->end, task->seen_runnable ?: wait->end };
	if (task->seen_runnable)
		time.likely = (task->seen_blocked + task->seen_runnable) / 2;
	struct schedule_counts counts;
	if (!task->probe || !task->probe->counts.slices ||
	    !task_files_counts(&task->files, &counts))
		return time;
	int64_t delay_ns = counts.delay_ns - task->probe->counts.delay_ns;
	/* After further slices part of the delay may have come since, but no more than has passed.
	 */
	bool is_exact = counts.slices == task->probe->counts.slices + 1;
	int64_t least_ns = is_exact ? delay_ns : delay_ns - (clock_monotonic_ns() - wait->end);
	time.earliest = clamp(wait->end - delay_ns, time.earliest, wait->end);
	time.likely = time.latest = clamp(wait->end - least_ns, time.earliest, wait->end);
	return time;
}

static void name_waker(struct interval *wait, const struct task *waker)
{
	wait->ending = ENDING_THREAD;
	wait->waker = waker->number;
	/* It did so while it ran, or else while it was being torn down. */
	if (waker->state != THREAD_UNWATCHED && wait->woken > waker->last_ran)
		wait->woken = clamp(waker->last_ran, wait->start, wait->end);
}

static bool find_release(struct model *model, const struct task *task, struct interval *wait)
{
	const struct wrapped_call *call = &task->call;
	const uint64_t objects[] = { call->object, call->mutex };
	const struct release *latest = NULL;
	/* A condition's mutex is wanted only once the condition has been signalled. */
	bool wants_mutex = !task->probe || task->probe->futex == call->mutex;
	int64_t earliest = wait->start - skew(model);
	for (size_t i = 0; call->start && i < 1u + (call->mutex && wants_mutex); i++) {
		const struct release *release = model_release(model, task, objects[i]);
		if (release->object != objects[i] || release->by->program != task->program ||
		    release->time < call->start) {
			if (!task->probe)
				break;
		} else if (release->by != task && release->time >= earliest && !latest) {
			latest = release;
		}
	}
	if (!latest)
		return false;
	name_waker(wait, latest->by);
	wait->woken = clamp(latest->time, wait->start, wait->end);
	wait->waker_call = latest->stack;
	return true;
}

static bool could_wake(const struct wakers *wakers, const struct task *task,
		       const struct task *other)
{
	bool is_own = other->program == task->program;
	if (other == task)
		return false;
	if (wakers->any_thread || (wakers->own_threads && is_own) || wakers->tid == other->tid)
		return true;
	for (size_t i = 0; i < wakers->end_count; i++)
		if (descriptors_hold(&other->program->descriptors, &wakers->ends[i]))
			return true;
	return false;
}

/* Polling found it gone from a wait, and its main thread too. So nothing shows that it did more
 * than die with its process, and the main thread has yet to be taken into account. */
static bool may_only_have_died(const struct task *task, int64_t since)
{
	const struct task *first = task->program->main;
	return task->state == THREAD_UNWATCHED && task->got_cpu == task->last_ran &&
	       task->ran_before < since && first->state != THREAD_UNWATCHED &&
	       first->polled.sighting == SEEN_GONE;
}

struct candidates {
	struct task *tasks[CANDIDATE_LIMIT];
	size_t count; /* it may be more than the array holds */
	bool is_one_process;
};

static struct candidates find_candidates(const struct model *model, const struct task *task,
					 int64_t from, int64_t to)
{
	struct candidates found = { .is_one_process = true };
	struct task *lists[] = { model->running, model->idle };
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		for (struct task *other = lists[i]; other && other->last_ran >= from;
		     other = other->next) {
			if ((other->got_cpu > to && other->ran_before < from) ||
			    !could_wake(&task->probe->wakers, task, other) ||
			    (other->program != task->program && may_only_have_died(other, from)))
				continue;
			if (found.count < CANDIDATE_LIMIT)
				found.tasks[found.count] = other;
			found.count++;
			found.is_one_process &= other->program == found.tasks[0]->program;
		}
	}
	return found;
}

/* If one candidate has only just woken another, the path leads to the first through either. Gives
 * the one candidate that is left without those, or NULL. */
static const struct task *sole_candidate(const struct candidates *found, int64_t since)
{
	const struct task *sole = NULL;
	for (size_t i = 0; found->count <= CANDIDATE_LIMIT && i < found->count; i++) {
		const struct task *task = found->tasks[i];
		bool is_behind_another = false;
		for (size_t j = 0; j < found->count; j++)
			is_behind_another |= found->tasks[j]->woken_by == task &&
					     found->tasks[j]->woken >= since &&
					     found->tasks[j]->woken > task->woken;
		if (is_behind_another)
			continue;
		if (sole)
			return NULL;
		sole = task;
	}
	return sole;
}

static bool has_transferred(struct task *task, bool writes, int64_t since)
{
	const char *label = writes ? "syscw:" : "syscr:";
	char text[256];
	task_files_read(&task->files, "io", text, sizeof text);
	const char *line = strstr(text, label);
	int64_t count = line ? strtoll(line + strlen(label), NULL, 10) : -1;
	if (count < 0 || count != task->transfers[writes].count)
		task->transfers[writes].changed = clock_monotonic_ns();
	task->transfers[writes].count = count;
	return task->transfers[writes].changed >= since;
}

/* The kernel counts each thread's reads and writes, and it takes one to end a wait on a pipe. */
static const struct task *sole_user_of_pipe(const struct candidates *found,
					    const struct probe *probe, int64_t since)
{
	const struct task *sole = NULL;
	size_t count = 0;
	if (probe->kind != WAIT_PIPE || probe->wakers.end_count != 1 || found->count < 2 ||
	    found->count > CANDIDATE_LIMIT)
		return NULL;
	for (size_t i = 0; i < found->count; i++) {
		if (has_transferred(found->tasks[i], probe->wakers.ends[0].role == END_WRITES,
				    since)) {
			sole = found->tasks[i];
			count++;
		}
	}
	return count == 1 ? sole : NULL;
}

static struct program *child_ended_since(const struct task *task, int64_t time)
{
	struct program *child = task->program->ended_child;
	return child && !child->woke && child->ended >= time ? child : NULL;
}

/* A thread that SIGCHLD woke must leave the child for the one that waits to reap it. */
static void name_child(struct task *task, struct interval *wait, struct program *child)
{
	child->woke = task;
	if (task->program->ended_child == child && task->probe && task->probe->kind == WAIT_CHILD)
		task->program->ended_child = NULL;
	name_waker(wait, child->last);
}

static void deduce_child(const struct model *model, struct task *task, struct interval *wait)
{
	struct program *child = task->program->ended_child;
	int pid = task->probe->wakers.tid;
	if (task->probe->is_vfork) {
		if (task->child)
			name_waker(wait, task->child);
		return;
	}
	if (child && (child->woke == task || child->ended < wait->start - NS_PER_S))
		child = NULL;
	/* In a container the id is another namespace's, and is not found. */
	for (size_t i = model->program_count; pid && i-- > 0;) {
		if (model->programs[i]->pid == pid) {
			child = model->programs[i];
			break;
		}
	}
	if (child && child->ended)
		name_child(task, wait, child);
}

static bool has_timed_out(const struct model *model, const struct probe *probe,
			  const struct interval *wait)
{
	/* Polling places a wait's start late, by a tick or more if the thread was new. */
	int64_t start = model->is_polled ? probe->time - probe->gap_ns - probe->timeout_ns / 8
					 : wait->start;
	int64_t deadline = probe->timeout_ns ? start + probe->timeout_ns : probe->deadline;
	return deadline && wait->woken >= deadline - skew(model);
}

static void deduce(const struct model *model, struct task *task, struct interval *wait,
		   struct wake_time time)
{
	const struct wakers *wakers = &task->probe->wakers;
	if (task->probe->kind == WAIT_CHILD) {
		deduce_child(model, task, wait);
		return;
	}
	if (has_timed_out(model, task->probe, wait)) {
		wait->ending = ENDING_OUTSIDE;
		return;
	}
	int64_t slack_ns = TEARDOWN_NS + skew(model);
	struct program *child =
		wakers->children ? child_ended_since(task, wait->start - slack_ns) : NULL;
	if (child && child->ended >= time.likely - slack_ns) {
		name_child(task, wait, child);
		return;
	}
	struct candidates found = find_candidates(model, task, time.earliest - skew(model),
						  time.latest + skew(model));
	/* A polled sleep may only seem to have been cut short, and then it needs no waker. */
	bool needs_waker =
		!wakers->outside && !(model->is_polled && task->probe->kind == WAIT_SLEEP);
	if (!found.count && needs_waker && !child)
		found = find_candidates(model, task, wait->start - slack_ns, wait->end);
	const struct task *sole = sole_candidate(&found, time.earliest - HANDOVER_NS - skew(model))
					  ?: sole_user_of_pipe(&found, task->probe, wait->start);
	if (!found.count && child && !wakers->outside)
		name_child(task, wait, child);
	else if (!found.count)
		wait->ending =
			wakers->outside || wakers->any_thread || task->probe->kind == WAIT_SLEEP
				? ENDING_OUTSIDE
				: ENDING_UNKNOWN;
	else if (wakers->outside)
		wait->ending = ENDING_UNKNOWN;
	else if (sole)
		name_waker(wait, sole);
	else if (found.is_one_process && found.tasks[0]->program->ended)
		name_waker(wait, found.tasks[0]->program->last);
}

/* Nothing says what a wait that was too short for a probe was on, but a child or a thread of its
 * process that ended just before it did is what it waited for. */
static void deduce_from_exit(const struct model *model, struct task *task, struct interval *wait)
{
	int64_t since = clamp(wait->woken - TEARDOWN_NS, wait->start - TEARDOWN_NS / 4, wait->end);
	struct program *child = child_ended_since(task, since);
	const struct task *thread = model->last_exit;
	if (child)
		name_child(task, wait, child);
	else if (thread && thread->program == task->program &&
		 thread->since >= wait->woken - SKEW_NS)
		name_waker(wait, thread);
}

/* Loopback traffic is delivered in a soft interrupt on the sender's CPU. Other soft interrupts
 * merely land on whichever thread is there. */
static bool take_waking(const struct task *task, struct interval *wait)
{
	const struct waking *waking = &task->waking;
	const struct probe *probe = task->probe ?: task->last_probe;
	if (waking->time <= wait->start - SKEW_NS)
		return false;
	bool may_be_thread = waking->by && waking->by != task && waking->context != FROM_INTERRUPT;
	if (may_be_thread &&
	    (waking->context == FROM_THREAD ||
	     (probe && probe->wakers.end_count && could_wake(&probe->wakers, task, waking->by))))
		name_waker(wait, waking->by);
	else if (!may_be_thread || task->probe)
		wait->ending = ENDING_OUTSIDE;
	return true;
}

void waker_find(struct model *model, struct task *task, struct interval *wait)
{
	if (find_release(model, task, wait))
		return;
	struct wake_time time = time_wake(model, task, wait);
	wait->woken = clamp(time.likely, wait->start, wait->end);
	/* A task that is being torn down wakes its parent after the record of its end. */
	bool was_told = take_waking(task, wait);
	if (was_told && (task->waking.by || task->waking.context != FROM_THREAD))
		return;
	if (task->probe)
		deduce(model, task, wait, time);
	else if (!task->call.start)
		deduce_from_exit(model, task, wait);
	/* The tracepoint reports every wake-up that a live thread of the workload makes. */
	if (model->has_wakings && !was_told && wait->ending == ENDING_UNKNOWN &&
	    !child_ended_since(task, wait->start) && (!task->probe || task->probe->wakers.outside))
		wait->ending = ENDING_OUTSIDE;
}

enum expiry waker_expiry(const struct model *model, struct task *task, const struct interval *wait)
{
	if (wait->ending != ENDING_OUTSIDE || !task->probe ||
	    !has_timed_out(model, task->probe, wait))
		return EXPIRY_NONE;
	bool is_again = wait->stack && task->last_expired == wait->stack;
	task->last_expired = wait->stack;
	return is_again ? EXPIRY_AGAIN : EXPIRY_ONCE;
}

enum ending waker_of_unfinished(const struct task *task)
{
	return task->probe && task->probe->wakers.outside ? ENDING_OUTSIDE : ENDING_UNKNOWN;
}
