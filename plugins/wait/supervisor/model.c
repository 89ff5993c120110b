#include "plugins/wait/supervisor/model.h"

#include <utlist.h>

#include "lib/base/clock.h"
#include "lib/proc/tree.h"
#include "plugins/wait/supervisor/object_names.h"
#include "plugins/wait/supervisor/waker.h"

/* If a main thread is gone for longer than this, the threads that go on were not being killed. */
#define DYING_NS (50 * NS_PER_MS)
#define MAPS_LIFE_NS (100 * NS_PER_MS)

struct timed_event *model_add(struct model *model, enum change change, int tid, int64_t time)
{
	if (model->queued == model->queue_capacity) {
		model->queue_capacity = 2 * model->queue_capacity + 64;
		model->queue =
			xreallocarray(model->queue, model->queue_capacity, sizeof *model->queue);
	}
	if (change == CHANGE_EXIT && model->latest_exit < time)
		model->latest_exit = time;
	struct timed_event *event = &model->queue[model->queued++];
	*event = (struct timed_event){ time, model->order++, change, tid };
	return event;
}

static void free_probe(struct probe *probe)
{
	if (!probe)
		return;
	free(probe->name);
	free(probe->wakers.ends);
	free(probe);
}

void model_refresh_maps(struct task *task, bool is_suspect)
{
	struct program *program = task->program;
	if (program->space != &program->own_space || program->last_ran < program->maps_read)
		return;
	int64_t now = clock_monotonic_ns();
	if (now - program->maps_read < (is_suspect ? MAPS_LIFE_NS / 20 : MAPS_LIFE_NS))
		return;
	program->maps_read = now;
	space_read_proc(program->space, task->tid);
}

/* A wrapper knows the kind of a futex for certain. A probe can only tell it from the stack. */
static uint32_t cause_of_wait(struct model *model, struct task *task)
{
	const struct probe *probe = task->probe;
	const struct wrapped_call *call = &task->call;
	if (call->start &&
	    (!probe || (probe->futex - call->object < OBJECT_BYTES && probe->futex != call->mutex)))
		return call->cause;
	return probe ? recorder_cause(&model->recorder, probe->kind, probe->name) : 0;
}

static void describe_wait(struct model *model, struct task *task, struct interval *interval)
{
	interval->type = INTERVAL_BLOCKED;
	interval->cause = cause_of_wait(model, task);
	interval->call = task->call.start ? task->call.stack : 0;
	interval->holding = task->held;
	if (task->probe) {
		/* A probe meets a wait shorter than its gap only that often. */
		int64_t missed = task->probe->gap_ns - (interval->end - interval->start);
		interval->stack = task->probe->stack;
		interval->weight = missed < 0 ? 0 : missed < UINT32_MAX ? missed : UINT32_MAX;
	}
}

static void forget_wait(struct task *task)
{
	if (task->probe) {
		free_probe(task->last_probe);
		task->last_probe = STEAL(task->probe);
	}
	task->was_probed = false;
	task->seen_runnable = task->held = task->last_sample = 0;
	task->waking = (struct waking){ 0 };
}

static void end_interval(struct model *model, struct task *task, bool is_woken)
{
	struct interval interval = { task->since, model->now, model->now, .thread = task->number };
	if (task->state == THREAD_BLOCKED) {
		describe_wait(model, task, &interval);
		if (is_woken)
			waker_find(model, task, &interval);
		else
			interval.ending = waker_of_unfinished(task);
		interval.expiry = waker_expiry(model, task, &interval);
		task->woken_by = interval.waker ? model->tasks[interval.waker - 1] : NULL;
		task->woken = interval.woken;
		forget_wait(task);
	} else if (task->state == THREAD_PREEMPTED) {
		interval.type = INTERVAL_PREEMPTED;
		interval.stack = task->last_sample;
	}
	if (interval.end > interval.start)
		recorder_write(&model->recorder, &interval);
}

static void enter_state(struct model *model, struct task *task, enum thread_state state)
{
	if (state == task->state)
		return;
	end_interval(model, task, true);
	/* Polling does not know when an awake thread had a CPU. */
	bool may_run = state == THREAD_RUNNING || (model->is_polled && state == THREAD_PREEMPTED);
	bool was_running = task->last_ran == INT64_MAX;
	if (was_running && !may_run) {
		DL_DELETE(model->running, task);
		DL_PREPEND(model->idle, task);
		task->last_ran = task->program->last_ran = model->now;
	} else if (may_run && !was_running) {
		DL_DELETE(model->idle, task);
		DL_PREPEND(model->running, task);
		task->got_cpu = model->now;
		task->ran_before = task->last_ran;
		task->last_ran = INT64_MAX;
		task->program->last_ran = model->now;
	}
	task->state = state;
	task->since = task->seen_blocked = model->now;
}

static void end_program(struct model *model, struct program *program, struct task *last)
{
	program->ended = model->recorder.log.processes[program->number].end = model->now;
	program->last = model->now - program->main->since < DYING_NS ? program->main : last;
	if (program->parent)
		program->parent->ended_child = program;
	space_clear(&program->own_space);
	object_names_free(program);
}

static void end_task(struct model *model, struct task *task)
{
	enter_state(model, task, THREAD_UNWATCHED);
	model->recorder.log.threads[task->number].end = model->now;
	model->last_exit = task;
	HASH_DEL(model->live, task);
	task_files_close(&task->files);
	free_probe(STEAL(task->last_probe));
	if (--task->program->live_tasks == 0)
		end_program(model, task->program, task);
}

static struct program *start_program(struct model *model, const struct timed_event *event,
				     struct program *parent, const struct program *origin)
{
	struct log *log = &model->recorder.log;
	struct program *program = xcalloc(1, sizeof *program);
	*program = (struct program){ .pid = event->task.pid,
				     .number = log->process_count,
				     .parent = parent,
				     .space = event->task.space ?: &program->own_space,
				     .own_space = { model->modules, event->task.pid } };
	char *command = origin ? xstrdup(log->processes[origin->number].command) : NULL;
	*ARRAY_ADD(log->processes, log->process_count) =
		(struct log_process){ program->pid, model->now, 0, xstrdup(event->task.name),
				      command };
	program->wants_command = !command;
	if (origin) {
		descriptors_inherit(&program->descriptors, &origin->descriptors);
		program->image = origin->image;
	}
	*ARRAY_ADD(model->programs, model->program_count) = program;
	if (!model->root)
		model->root = program;
	return program;
}

/* An exec ends the old image's threads, and starts one that nobody created. */
static struct task *replaced_by_exec(const struct model *model, const struct timed_event *event)
{
	const struct task *last = model->last_exit;
	return last && !event->task.creator && event->tid == last->program->pid &&
			       last->program->ended == model->now
		       ? last->program->last
		       : NULL;
}

static struct program *continue_program(struct model *model, const struct timed_event *event,
					struct program *old)
{
	struct program *program = start_program(model, event, old->parent, old);
	if (old->parent && old->parent->ended_child == old)
		old->parent->ended_child = NULL;
	if (model->root == old)
		model->root = program;
	for (struct task *task = model->live; task; task = task->hh.next)
		if (task->program->parent == old)
			task->program->parent = program;
	return program;
}

static struct program *live_program(const struct model *model, int pid)
{
	struct task *task = model_task(model, pid);
	for (task = task ?: model->live; pid && task; task = task->hh.next)
		if (task->program->pid == pid)
			return task->program;
	return NULL;
}

/* For a process that was there before the supervisor attached. */
static struct program *parent_of(const struct model *model, int pid)
{
	struct process_stat process;
	return !live_program(model, pid) && process_read(pid, &process)
		       ? live_program(model, process.parent)
		       : NULL;
}

static void start_task(struct model *model, const struct timed_event *event)
{
	struct log *log = &model->recorder.log;
	struct task *replaced = replaced_by_exec(model, event);
	struct task *creator = replaced ?: model_task(model, event->task.creator);
	struct program *parent = creator ? creator->program : parent_of(model, event->task.pid);
	struct program *program = replaced ? continue_program(model, event, replaced->program)
					   : live_program(model, event->task.pid);
	if (!program)
		program = start_program(model, event, parent, creator ? parent : NULL);

	struct task *task = xcalloc(1, sizeof *task);
	*task = (struct task){ .tid = event->tid,
			       .number = log->thread_count,
			       .program = program,
			       .state = THREAD_PREEMPTED,
			       .since = model->now,
			       .files = task_files_of(program->pid, event->tid),
			       .polled.voluntary = -1 };
	*ARRAY_ADD(log->threads, log->thread_count) =
		(struct log_thread){ task->tid,
				     model->now,
				     0,
				     program->number,
				     creator ? creator->number : 0,
				     xstrdup(event->task.name) };
	*ARRAY_ADD(model->tasks, model->task_count) = task;
	HASH_ADD_INT(model->live, tid, task);
	DL_APPEND(model->idle, task);
	if (program->live_tasks++ == 0)
		program->main = task;
	if (creator && creator->program != program)
		creator->child = task;
}

static void replace_name(char **name, const char *with)
{
	free(*name);
	*name = xstrdup(with);
}

static void run_program(struct model *model, struct task *task, const char *name)
{
	struct log *log = &model->recorder.log;
	struct program *program = task->program;
	replace_name(&log->threads[task->number].name, name);
	replace_name(&log->processes[program->number].name, name);
	free(STEAL(log->processes[program->number].command));
	program->has_execed = program->wants_command = true;
	program->maps_read = program->descriptors.read_at = 0;
	space_clear(&program->own_space);
	object_names_free(program);
	enter_state(model, task, THREAD_RUNNING);
}

static void take_sample(struct model *model, struct task *task, const struct timed_event *event)
{
	task->last_sample = event->sample.stack;
	recorder_write(&model->recorder,
		       &(struct interval){
			       model->now, model->now, model->now, event->sample.weight,
			       task->number, event->sample.stack, .type = INTERVAL_SAMPLE,
			       .holding = model->now < task->holding_until ? task->holding : 0 });
}

static void take_call(struct model *model, struct task *task, const struct call_message *message)
{
	if (model->is_polled && task->state == THREAD_BLOCKED)
		enter_state(model, task, THREAD_RUNNING);
	if (message->step == CALL_ENDS) {
		task->call.start = 0;
		return;
	}
	model_refresh_maps(task, !space_site(task->program->space, message->caller - 1));
	uint32_t stack = recorder_caller(&model->recorder, task->program->space, message->caller);
	if (message->step == CALL_RELEASES) {
		*model_release(model, task, message->object) =
			(struct release){ message->object, model->now, task, stack };
		task->holding_until = 0;
		return;
	}
	enum wait_kind kind = message->kind;
	uint32_t cause = recorder_cause(&model->recorder, kind,
					object_name(task->program, kind, message->object));
	task->call = (struct wrapped_call){ model->now,	    kind,  message->object,
					    message->mutex, cause, stack };
	if (wait_is_on_lock(kind))
		recorder_contention(&model->recorder, task->call.cause, stack);
}

static void take_probe(struct model *model, struct task *task, struct timed_event *event)
{
	if (task->state != THREAD_BLOCKED)
		return;
	if (!event->probe && !task->seen_runnable) {
		task->seen_runnable = model->now;
		if (task->seen_blocked < model->now - model->gap_ns)
			task->seen_blocked = model->now - model->gap_ns;
	} else if (event->probe && !task->probe) {
		/* A server's worker has given itself a title by the time that it first waits. */
		if (!task->last_probe && task == task->program->main && !task->program->has_execed)
			task->program->wants_command = true;
		task->probe = STEAL(event->probe);
		task->was_probed = true;
		task->seen_blocked = model->now;
	}
}

static void apply(struct model *model, struct task *task, struct timed_event *event)
{
	switch (event->change) {
	case CHANGE_START:
		break;
	case CHANGE_EXEC:
		run_program(model, task, event->task.name);
		break;
	case CHANGE_RENAME:
		replace_name(&model->recorder.log.threads[task->number].name, event->task.name);
		break;
	case CHANGE_EXIT:
		end_task(model, task);
		break;
	case CHANGE_STATE:
		enter_state(model, task, event->state);
		break;
	case CHANGE_WAKING:
		task->waking = (struct waking){ model->now, model_task(model, event->waking.by),
						event->waking.context };
		break;
	case CHANGE_SAMPLE:
		take_sample(model, task, event);
		break;
	case CHANGE_CALL:
		take_call(model, task, &event->call);
		break;
	case CHANGE_PROBE:
		task->new_probe = NULL;
		take_probe(model, task, event);
		break;
	case CHANGE_HOLDING:
		task->holding = event->holding.lock;
		task->holding_until = model->now + model->gap_ns;
		if (task->state == THREAD_BLOCKED && event->holding.is_in_wait)
			task->held = task->holding;
		break;
	}
}

static int compare_events(const void *a, const void *b)
{
	const struct timed_event *left = a, *right = b;
	if (left->time != right->time)
		return left->time < right->time ? -1 : 1;
	return left->order < right->order ? -1 : 1;
}

static void drop_events(struct model *model, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (model->queue[i].change == CHANGE_PROBE)
			free_probe(model->queue[i].probe);
	model->queued -= count;
	if (count)
		memmove(model->queue, model->queue + count, model->queued * sizeof *model->queue);
}

void model_advance(struct model *model, int64_t time)
{
	if (model->queued)
		qsort(model->queue, model->queued, sizeof *model->queue, compare_events);
	size_t done = 0;
	for (; done < model->queued && model->queue[done].time <= time; done++) {
		struct timed_event *event = &model->queue[done];
		struct task *task = model_task(model, event->tid);
		if (model->now < event->time)
			model->now = event->time;
		if (task)
			apply(model, task, event);
		else if (event->change == CHANGE_START)
			start_task(model, event);
	}
	drop_events(model, done);
}

void model_finish(struct model *model, int64_t time)
{
	struct log *log = &model->recorder.log;
	model_advance(model, time);
	model->now = time;
	for (struct task *task = model->live; task; task = task->hh.next) {
		end_interval(model, task, false);
		log->threads[task->number].end = log->processes[task->program->number].end = time;
	}
	const struct program *root = model->root;
	if (!root)
		return;
	log->totals.start = log->threads[1].start;
	log->totals.end = root->ended ?: time;
	log->totals.last_thread = root->ended ? root->last->number : 0;
}

void model_free(struct model *model)
{
	drop_events(model, model->queued);
	HASH_CLEAR(hh, model->live);
	for (size_t i = 0; i < model->task_count; i++) {
		task_files_close(&model->tasks[i]->files);
		free_probe(model->tasks[i]->probe);
		free_probe(model->tasks[i]->last_probe);
		free(model->tasks[i]);
	}
	for (size_t i = 0; i < model->program_count; i++) {
		space_clear(&model->programs[i]->own_space);
		object_names_free(model->programs[i]);
		descriptors_free(&model->programs[i]->descriptors);
		free(model->programs[i]);
	}
	free(model->tasks);
	free(model->programs);
	free(model->queue);
	recorder_free(&model->recorder);
}
