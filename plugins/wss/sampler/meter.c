#include "plugins/wss/sampler/meter.h"

#include <errno.h>
#include <uthash.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"

struct metered {
	int pid;
	bool is_refused; /* its bits were not cleared, so they say nothing of this window */
	struct usage largest;
	int64_t most_resident, reread_ns;
	uint64_t heap_end; /* 0 until it calls brk */
	UT_hash_handle hh;
};

static int64_t cpu_now(void)
{
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static struct metered *entry_of(struct meter *meter, int pid)
{
	struct metered *entry;
	HASH_FIND_INT(meter->processes, &pid, entry);
	if (!entry) {
		entry = xcalloc(1, sizeof *entry);
		entry->pid = pid;
		HASH_ADD_INT(meter->processes, pid, entry);
	}
	return entry;
}

/* A process that is ending belongs to root for a moment, which is no refusal. */
static void note_failure(struct meter *meter, const struct process *process)
{
	struct process again;
	if (errno == ESRCH || !process_find(process->task, &again) || again.task != process->task)
		return;
	entry_of(meter, process->pid)->is_refused = true;
	meter->was_refused = true;
}

static void clear_process(struct meter *meter, const struct process *process)
{
	if (!process_clear(process))
		note_failure(meter, process);
}

static void read_process(struct meter *meter, const struct process *process)
{
	struct metered *entry = entry_of(meter, process->pid);
	if (entry->is_refused || (process->pid != meter->root && process_borrows_memory(process)))
		return;
	int64_t began = cpu_now();
	struct usage usage;
	if (!process_read(process, &usage))
		note_failure(meter, process);
	else if (usage_referenced(&usage) >= usage_referenced(&entry->largest))
		entry->largest = usage;
	if (process->resident > entry->most_resident)
		entry->most_resident = process->resident;
	entry->reread_ns =
		clock_monotonic_ns() + (int64_t)(meter->reread_pause * (double)(cpu_now() - began));
}

static void for_each_process(struct meter *meter,
			     void (*visit)(struct meter *, const struct process *))
{
	int64_t began = cpu_now();
	size_t count;
	AUTO_FREE int *pids = process_list_descendants(&count);
	if (!count)
		*ARRAY_ADD(pids, count) = meter->root; /* the kernel may list no children */
	for (size_t i = 0; i < count; i++) {
		struct process process;
		if (process_find(pids[i], &process))
			visit(meter, &process);
	}
	meter->cpu_ns += cpu_now() - began;
}

void meter_open(struct meter *meter, bool clear)
{
	meter->is_open = true;
	meter->cpu_ns = 0;
	if (clear)
		for_each_process(meter, clear_process);
}

void meter_poll(struct meter *meter)
{
	for_each_process(meter, read_process);
}

struct usage meter_close(struct meter *meter, size_t *count)
{
	meter_poll(meter);
	meter->is_open = false;
	struct usage sum = { 0 };
	struct metered *entry = meter->processes;
	HASH_CLEAR(hh, meter->processes);
	*count = 0;
	for (struct metered *next; entry; entry = next) {
		next = entry->hh.next;
		*count += entry->largest.resident > 0;
		sum.anonymous += entry->largest.anonymous;
		sum.file += entry->largest.file;
		sum.code += entry->largest.code;
		sum.resident += entry->largest.resident;
		sum.transparent_huge += entry->largest.transparent_huge;
		sum.hugetlb += entry->largest.hugetlb;
		free(entry);
	}
	return sum;
}

static void read_stopped(struct meter *meter, const struct process *process, bool is_last_chance)
{
	const struct metered *entry = entry_of(meter, process->pid);
	bool has_grown = (double)process->resident >
			 (1 + meter->reread_growth) * (double)entry->most_resident;
	if (!is_last_chance && !has_grown && clock_monotonic_ns() < entry->reread_ns)
		return;
	int64_t began = cpu_now();
	read_process(meter, process);
	meter->cpu_ns += cpu_now() - began;
}

void meter_before_release(struct meter *meter, int task)
{
	struct process process;
	if (meter->is_open && process_find(task, &process))
		read_stopped(meter, &process, false);
}

void meter_before_brk(struct meter *meter, int task, uint64_t end)
{
	if (!meter->is_open)
		return;
	/* Nearly always the first thread, which saves asking for its process. */
	struct metered *entry;
	HASH_FIND_INT(meter->processes, &task, entry);
	if (!entry) {
		struct process process;
		if (!process_find(task, &process))
			return;
		entry = entry_of(meter, process.pid);
	}
	bool grows = entry->heap_end && end >= entry->heap_end;
	entry->heap_end = end;
	if (!grows)
		meter_before_release(meter, task);
}

void meter_before_exec(struct meter *meter, int task)
{
	struct process process;
	if (!meter->is_open || !process_find(task, &process))
		return;
	read_stopped(meter, &process, true);
	entry_of(meter, process.pid)->heap_end = 0;
}

void meter_before_exit(struct meter *meter, int task)
{
	struct process process;
	if (meter->is_open && process_find(task, &process))
		read_stopped(meter, &process, task == process.pid);
}
