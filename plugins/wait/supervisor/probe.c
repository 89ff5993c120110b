#include "plugins/wait/supervisor/probe.h"

#include "lib/base/clock.h"
#include "lib/base/shell.h"
#include "lib/base/text.h"
#include "plugins/wait/supervisor/futex.h"
#include "plugins/wait/supervisor/system_calls.h"

enum {
	FIRST_COPY_BYTES = 4 << 10,
	COPY_LIMIT = 1 << 20,
	COMMAND_LIMIT = 4096,
	LOCKS_EACH_TICK = 64,
};

static void unwind_copy(struct prober *prober, struct task *task, const struct snapshot *snapshot)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		model_refresh_maps(task, attempt);
		prober->stack.depth = 0;
		unwind(task->program->space, snapshot, &prober->stack);
		if (prober->stack.end != STACK_NO_RULE)
			return;
	}
}

static bool has_stayed(struct task *task, const struct schedule_counts *before)
{
	struct schedule_counts after;
	return task_files_counts(&task->files, &after) && after.slices == before->slices;
}

/* A copy of a thread that has run meanwhile may mix two stacks, so it is believed only if it is
 * the stack that this thread had before. Otherwise only the innermost frame is certain. */
static uint32_t read_stack(struct prober *prober, struct task *task, const struct system_call *call,
			   const struct schedule_counts *counts)
{
	struct recorder *recorder = &prober->model->recorder;
	struct snapshot snapshot = { .only_pc_and_sp = true };
	snapshot.registers[REGISTER_SP] = call->sp;
	snapshot.registers[REGISTER_PC] = call->pc;
	snapshot.stack = prober->copy = prober->copy ?: xmalloc(COPY_LIMIT);
	task->stack_bytes = task->stack_bytes ?: FIRST_COPY_BYTES;
	bool is_steady;
	for (;; task->stack_bytes *= 4) {
		snapshot.stack_size =
			task_files_memory(&task->files, call->sp, prober->copy, task->stack_bytes);
		snapshot.stack_goes_on = snapshot.stack_size == task->stack_bytes;
		is_steady = has_stayed(task, counts);
		unwind_copy(prober, task, &snapshot);
		if (!is_steady || prober->stack.end != STACK_TOO_DEEP ||
		    task->stack_bytes == COPY_LIMIT)
			break;
	}
	if (is_steady)
		return task->whole_stack = recorder_stack(recorder, &prober->stack);
	if (recorder_is_stack(recorder, &prober->stack, task->whole_stack))
		return task->whole_stack;
	prober->stack.depth = prober->stack.depth > 0;
	prober->stack.end = STACK_UNREADABLE;
	return recorder_stack(recorder, &prober->stack);
}

struct probe *probe_task(struct prober *prober, struct task *task, const struct system_call *call,
			 const struct schedule_counts *counts)
{
	struct probe *probe = xcalloc(1, sizeof *probe);
	probe->counts = *counts;
	probe->time = clock_monotonic_ns();
	probe->gap_ns = prober->model->gap_ns;
	probe->stack = read_stack(prober, task, call, counts);
	system_call_describe(prober, task, call, probe);
	prober->model->recorder.log.totals.probes++;
	return probe;
}

void probe_new_waits(struct prober *prober)
{
	struct model *model = prober->model;
	for (struct task *task = model->live; task; task = task->hh.next) {
		struct schedule_counts counts = { 0 };
		struct system_call call;
		/* One that has just woken may be in another wait by now, which the model has yet to
		 * hear of. */
		bool waits_often = task->woken > model->now - model->gap_ns;
		if (task->state == THREAD_BLOCKED ? task->was_probed : !waits_often)
			continue;
		task->was_probed = task->state == THREAD_BLOCKED;
		task_files_counts(&task->files, &counts);
		enum sighting sighting = task_files_call(&task->files, &call);
		int64_t time = clock_monotonic_ns();
		struct probe *probe =
			sighting == SEEN_BLOCKED ? probe_task(prober, task, &call, &counts) : NULL;
		if (probe || sighting == SEEN_RUNNABLE)
			task->new_probe = model_add(model, CHANGE_PROBE, task->tid, time)->probe =
				probe;
		model->recorder.log.totals.hidden_probes += sighting == SEEN_HIDDEN;
	}
}

/* For a moment after an exec the kernel gives an empty line, and then the next tick asks again. */
static void read_command(struct model *model, const struct task *task)
{
	char line[COMMAND_LIMIT];
	size_t length = task_files_read(&task->files, "cmdline", line, sizeof line);
	AUTO_TEXT struct text command = { 0 };
	while (length && !line[length - 1])
		length--;
	for (size_t at = 0; at < length; at += strlen(line + at) + 1) {
		text_add(&command, at ? " " : "");
		shell_quote(&command, line + at);
	}
	if (!length)
		return;
	task->program->wants_command = false;
	char **known = &model->recorder.log.processes[task->program->number].command;
	free(*known);
	*known = text_take(&command);
}

static bool is_among(const uint64_t *addresses, size_t count, uint64_t address)
{
	while (count && addresses[count - 1] != address)
		count--;
	return count;
}

static const struct probe *latest_probe(const struct task *task)
{
	return task->new_probe ?: task->probe;
}

static void add_holder(struct model *model, struct task *waiter, const struct probe *probe)
{
	int64_t time = clock_monotonic_ns();
	struct task *holder = model_task(model, futex_holder(waiter, probe));
	if (!holder || holder == waiter)
		return;
	uint32_t lock = recorder_cause(&model->recorder, probe->kind, probe->name);
	struct timed_event *event = model_add(model, CHANGE_HOLDING, holder->tid, time);
	event->holding.lock = lock;
	event->holding.is_in_wait =
		latest_probe(holder) && has_stayed(holder, &latest_probe(holder)->counts);
}

void probe_holders_and_commands(struct prober *prober)
{
	struct model *model = prober->model;
	uint64_t asked[LOCKS_EACH_TICK];
	size_t count = 0;
	for (struct task *task = model->live; task; task = task->hh.next) {
		const struct probe *probe = latest_probe(task);
		if (task->program->wants_command)
			read_command(model, task);
		if (!probe || !wait_is_on_lock(probe->kind) || count == LOCKS_EACH_TICK ||
		    is_among(asked, count, probe->futex + task->program->pid))
			continue;
		asked[count++] = probe->futex + task->program->pid;
		add_holder(model, task, probe);
	}
}

void prober_free(struct prober *prober)
{
	sockets_free(&prober->sockets);
	futex_forget_functions(prober);
	free(prober->copy);
}
