#include "lib/sampler/tasks.h"

#include "lib/base/alloc.h"

static void copy_name(char *name, const char *from)
{
	size_t length = strnlen(from, TASK_NAME_SIZE - 1);
	memcpy(name, from, length);
	name[length] = '\0';
}

static void announce(struct tasks *tasks, struct thread *thread, enum task_change change,
		     uint64_t time)
{
	if (tasks->sink && tasks->sink->task)
		tasks->sink->task(tasks->sink->context, thread, change, time);
}

void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name, uint64_t time)
{
	if (strncmp(thread->name, name, TASK_NAME_SIZE - 1) == 0)
		return;
	copy_name(thread->name, name);
	announce(tasks, thread, TASK_RENAME, time);
}

void tasks_switch(struct tasks *tasks, struct thread *thread, enum thread_state state,
		  uint64_t time)
{
	if (tasks->sink && tasks->sink->state)
		tasks->sink->state(tasks->sink->context, thread, state, time);
	if (thread->state != THREAD_UNWATCHED && time > thread->since)
		thread->ns_in[thread->state] +=
			tasks->window
				? (uint64_t)load_window_overlap(tasks->window, thread->since, time)
				: time - thread->since;
	thread->state = state;
	thread->since = time;
}

static struct process *find_process(struct tasks *tasks, int pid)
{
	struct process *process;
	HASH_FIND_INT(tasks->by_pid, &pid, process);
	return process;
}

static struct thread *find_thread(struct tasks *tasks, int tid)
{
	struct thread *thread;
	HASH_FIND_INT(tasks->by_tid, &tid, thread);
	return thread;
}

void tasks_exit(struct tasks *tasks, int tid, uint64_t time)
{
	struct thread *thread = find_thread(tasks, tid);
	if (!thread)
		return;
	tasks_switch(tasks, thread, THREAD_UNWATCHED, time);
	announce(tasks, thread, TASK_EXIT, time);
	HASH_DEL(tasks->by_tid, thread);
	if (--thread->process->live_threads == 0)
		space_clear(&thread->process->space);
}

static void end_process(struct tasks *tasks, struct process *process, uint64_t time)
{
	tasks_exit(tasks, process->pid, time);
	for (size_t i = tasks->thread_count; process->live_threads && i-- > 0;) {
		struct thread *thread = tasks->threads[i];
		if (thread->process == process && find_thread(tasks, thread->tid) == thread)
			tasks_exit(tasks, thread->tid, time);
	}
	HASH_DEL(tasks->by_pid, process);
}

static struct process *add_process(struct tasks *tasks, int pid, const char *name, uint64_t time)
{
	struct process *process = find_process(tasks, pid);
	if (process)
		end_process(tasks, process, time);
	process = xcalloc(1, sizeof *process);
	*process = (struct process){ .pid = pid,
				     .number = tasks->process_count,
				     .is_bare_fork = true,
				     .space = { .modules = tasks->modules, .pid = pid } };
	copy_name(process->name, name);
	HASH_ADD_INT(tasks->by_pid, pid, process);
	*ARRAY_ADD(tasks->processes, tasks->process_count) = process;
	return process;
}

static struct thread *add_thread(struct tasks *tasks, struct process *process, int tid,
				 struct thread *parent, uint64_t time)
{
	process->live_threads++;
	tasks_exit(tasks, tid, time);
	struct thread *thread = xcalloc(1, sizeof *thread);
	*thread = (struct thread){ .tid = tid,
				   .number = tasks->thread_count,
				   .process = process,
				   .parent = parent,
				   .state = THREAD_UNWATCHED };
	copy_name(thread->name, parent ? parent->name : process->name);
	HASH_ADD_INT(tasks->by_tid, tid, thread);
	*ARRAY_ADD(tasks->threads, tasks->thread_count) = thread;
	announce(tasks, thread, TASK_START, time);
	return thread;
}

struct thread *tasks_thread(struct tasks *tasks, int pid, int tid, uint64_t time)
{
	struct thread *thread = find_thread(tasks, tid);
	if (thread && thread->process->pid == pid)
		return thread;
	struct process *process = find_process(tasks, pid);
	return add_thread(tasks, process ? process : add_process(tasks, pid, "unknown", time), tid,
			  NULL, time);
}

struct thread *tasks_adopt(struct tasks *tasks, int pid, int tid, const char *name, uint64_t time)
{
	if (!find_process(tasks, pid))
		add_process(tasks, pid, name, time)->is_bare_fork = false;
	struct thread *thread = tasks_thread(tasks, pid, tid, time);
	tasks_rename(tasks, thread, name, time);
	return thread;
}

void tasks_fork(struct tasks *tasks, struct thread *parent, int pid, int tid, uint64_t time)
{
	struct process *process = parent->process;
	if (pid != process->pid) {
		process = add_process(tasks, pid, process->name, time);
		space_inherit(&process->space, &parent->process->space);
	}
	struct thread *thread = add_thread(tasks, process, tid, parent, time);
	tasks_switch(tasks, thread, THREAD_PREEMPTED, time);
}

struct thread *tasks_exec(struct tasks *tasks, int pid, const char *name, uint64_t time)
{
	/* The moment between a fork and its exec is not worth a process of its own. */
	struct thread *thread = find_thread(tasks, pid);
	if (!thread || !thread->process->is_bare_fork || thread->process->live_threads > 1)
		thread = add_thread(tasks, add_process(tasks, pid, name, time), pid, NULL, time);
	thread->process->is_bare_fork = false;
	space_clear(&thread->process->space);
	copy_name(thread->process->name, name);
	copy_name(thread->name, name);
	announce(tasks, thread, TASK_EXEC, time);
	tasks_switch(tasks, thread, THREAD_RUNNING, time);
	return thread;
}

void tasks_end_all(struct tasks *tasks, uint64_t time)
{
	for (struct thread *thread = tasks->by_tid; thread; thread = thread->hh.next)
		tasks_switch(tasks, thread, THREAD_UNWATCHED, time);
}

void tasks_free(struct tasks *tasks)
{
	HASH_CLEAR(hh, tasks->by_tid);
	HASH_CLEAR(hh, tasks->by_pid);
	for (size_t i = 0; i < tasks->thread_count; i++)
		free(tasks->threads[i]);
	for (size_t i = 0; i < tasks->process_count; i++) {
		space_clear(&tasks->processes[i]->space);
		free(tasks->processes[i]);
	}
	free(tasks->threads);
	free(tasks->processes);
}
