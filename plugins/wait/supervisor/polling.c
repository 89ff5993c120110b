#include "plugins/wait/supervisor/polling.h"

#include "lib/base/clock.h"

/* A thread that got a CPU this often in one gap was not merely preempted. */
enum { SURELY_BLOCKED_SLICES = 4 };

/* The time between two looks at a thread. */
struct gap {
	struct model *model;
	struct task *task;
	int64_t start, end, length;
	struct schedule_counts added;
};

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
	return value < low ? low : value > high ? high : value;
}

static void add_state(const struct gap *gap, enum thread_state state, int64_t time)
{
	model_add(gap->model, CHANGE_STATE, gap->task->tid, time)->state = state;
}

/* The kernel counts a delay only when it is over, so it is placed in the next time awake. */
static void add_awake(const struct gap *gap, int64_t start, int64_t length)
{
	int64_t *owed_ns = &gap->task->polled.delay_ns;
	int64_t delay_ns = clamp(*owed_ns, 0, length);
	*owed_ns -= delay_ns;
	if (!delay_ns || delay_ns < length)
		add_state(gap, THREAD_RUNNING, start);
	if (delay_ns)
		add_state(gap, THREAD_PREEMPTED, start + length - delay_ns);
}

static bool has_blocked_meanwhile(const struct gap *gap)
{
	static const char label[] = "\nvoluntary_ctxt_switches:";
	struct polled *polled = &gap->task->polled;
	int64_t before = polled->voluntary;
	if (gap->added.slices == 0)
		return false;
	polled->voluntary = -1;
	if (gap->added.slices >= SURELY_BLOCKED_SLICES * (1 + gap->length / (4 * NS_PER_MS)))
		return true;
	char status[4096];
	task_files_read(&gap->task->files, "status", status, sizeof status);
	const char *count = strstr(status, label);
	polled->voluntary = count ? strtoll(count + strlen(label), NULL, 10) : -1;
	return before >= 0 && polled->voluntary > before;
}

/* A running thread's latest slice is not yet in the counts. On average it is half over. */
static int64_t uncounted_ns(const struct gap *gap)
{
	return gap->length / (2 * (gap->added.slices ?: 1));
}

/* A thread was awake at its latest message, and if that began a wait, it blocked right then. */
static int64_t awake_until_block(const struct gap *gap, int64_t start, int64_t estimate_ns)
{
	const struct polled *polled = &gap->task->polled;
	int64_t least_ns = clamp(polled->last_message + 1 - start, 0, gap->end - start);
	if (polled->last_message >= start && polled->has_begun_wait)
		return least_ns;
	return clamp(estimate_ns, least_ns, gap->end - start);
}

static void follow_awake(const struct gap *gap, bool is_blocked)
{
	struct polled *polled = &gap->task->polled;
	int64_t counted_ns = gap->added.run_ns + gap->added.delay_ns - polled->ahead_ns;
	int64_t awake_ns = gap->length;
	if (is_blocked)
		awake_ns = awake_until_block(gap, gap->start, counted_ns);
	else if (has_blocked_meanwhile(gap))
		awake_ns = clamp(counted_ns + uncounted_ns(gap), 0, gap->length);
	polled->delay_ns += gap->added.delay_ns;
	polled->ahead_ns = is_blocked ? 0 : awake_ns - counted_ns;
	/* Time that a hypervisor took is in no count, and must not pile up. */
	if (gap->added.slices)
		polled->ahead_ns = clamp(polled->ahead_ns, -gap->length, gap->length);
	add_awake(gap, gap->start, awake_ns);
	if (awake_ns < gap->length || is_blocked)
		add_state(gap, THREAD_BLOCKED, gap->start + awake_ns);
	if (awake_ns < gap->length && !is_blocked)
		add_state(gap, THREAD_RUNNING, gap->end);
}

/* The delay before its first slice belongs to the wait, whose end is timed when it is applied. */
static void follow_woken(const struct gap *gap, bool is_blocked)
{
	struct polled *polled = &gap->task->polled;
	int64_t slices = gap->added.slices ?: 1;
	int64_t delay_ns = clamp(gap->added.delay_ns / slices * (slices - 1), 0, gap->length);
	int64_t counted_ns = clamp(gap->added.run_ns + delay_ns, 0, gap->length);
	int64_t awake_ns = counted_ns;
	if (!is_blocked)
		awake_ns += (gap->length - counted_ns) / (2 * slices);
	int64_t start = gap->end - awake_ns - (is_blocked ? (gap->length - awake_ns) / 2 : 0);
	const struct probe *probe = gap->task->probe;
	if (polled->awake_at && (slices == 1 || gap->task->call.start || polled->awake_at < start))
		start = polled->awake_at - 1;
	else if (probe &&
		 (probe->kind == WAIT_CHILD || probe->wakers.tid || probe->wakers.children))
		start = clamp(start, gap->model->latest_exit + 1, gap->end);
	start = clamp(start, gap->start, gap->end);
	awake_ns = is_blocked ? awake_until_block(gap, start, awake_ns) : gap->end - start;
	polled->delay_ns += delay_ns;
	polled->ahead_ns = awake_ns - counted_ns;
	polled->voluntary = -1;
	add_awake(gap, start, awake_ns);
	if (is_blocked)
		add_state(gap, THREAD_BLOCKED, start + awake_ns);
}

static void look(struct prober *prober, struct task *task)
{
	struct polled *polled = &task->polled;
	struct schedule_counts counts = { 0 };
	bool has_counts = task_files_counts(&task->files, &counts);
	polled->added = (struct schedule_counts){ counts.run_ns - polled->counts.run_ns,
						  counts.delay_ns - polled->counts.delay_ns,
						  counts.slices - polled->counts.slices };
	polled->counts = counts;
	polled->was_blocked = polled->sighting != SEEN_RUNNABLE;
	polled->has_moved = !polled->was_blocked || !has_counts || polled->added.slices;
	if (!polled->has_moved)
		return;
	struct system_call call;
	polled->sighting = task_files_call(&task->files, &call);
	if (polled->sighting == SEEN_BLOCKED)
		polled->probe = probe_task(prober, task, &call, &counts);
	prober->model->recorder.log.totals.hidden_probes += polled->sighting == SEEN_HIDDEN;
}

void polling_look(struct prober *prober)
{
	for (struct task *task = prober->model->live; task; task = task->hh.next)
		look(prober, task);
}

static struct gap gap_of(struct model *model, struct task *task, int64_t now)
{
	int64_t start = task->polled.time ?: now - model->gap_ns;
	return (struct gap){ model, task, start, now, now - start, task->polled.added };
}

static void add_states(const struct gap *gap)
{
	struct task *task = gap->task;
	bool is_blocked = task->polled.sighting != SEEN_RUNNABLE;
	if (!task->polled.time)
		add_state(gap, THREAD_RUNNING, gap->start);
	else if (task->polled.was_blocked)
		follow_woken(gap, is_blocked);
	else
		follow_awake(gap, is_blocked);
	/* Other events may have changed its state at times that the estimates knew nothing of. */
	if (is_blocked)
		add_state(gap, THREAD_BLOCKED, gap->end);
	if (task->polled.probe)
		model_add(gap->model, CHANGE_PROBE, task->tid, gap->end)->probe =
			STEAL(task->polled.probe);
}

static void add_end(const struct gap *gap, bool finds_exits)
{
	int64_t awake_at = gap->task->polled.awake_at;
	int64_t time = clamp(awake_at, gap->start + gap->length / 2, gap->end - 1);
	add_state(gap, THREAD_RUNNING, awake_at ? awake_at - 1 : time);
	if (finds_exits)
		model_add(gap->model, CHANGE_EXIT, gap->task->tid, time);
}

void polling_add_states(struct model *model, int64_t now, bool finds_exits)
{
	/* The latest to have started end first, as a parent may be waiting for them. */
	struct task *last =
		model->live ? ELMT_FROM_HH(model->live->hh.tbl, model->live->hh.tbl->tail) : NULL;
	for (struct task *task = last; task; task = task->hh.prev) {
		struct gap gap = gap_of(model, task, now);
		if (task->polled.sighting == SEEN_GONE)
			add_end(&gap, finds_exits);
	}
	for (struct task *task = model->live; task; task = task->hh.next) {
		struct gap gap = gap_of(model, task, now);
		if (task->polled.has_moved && task->polled.sighting != SEEN_GONE)
			add_states(&gap);
		task->polled.time = now;
		task->polled.awake_at = 0;
	}
}
