#include "plugins/perf/lane/threads.h"

#include <inttypes.h>
#include <math.h>

#include "plugins/perf/lane/summary.h"

/* Takes over the key. */
static struct activity *activity_for(struct activity **table, char *key)
{
	struct activity *activity;
	HASH_FIND_STR(*table, key, activity);
	if (activity) {
		free(key);
		return activity;
	}
	activity = xcalloc(1, sizeof *activity);
	activity->key = key;
	HASH_ADD_STR(*table, key, activity);
	return activity;
}

static void activities_free(struct activity **table)
{
	struct activity *activity = *table;
	HASH_CLEAR(hh, *table);
	for (struct activity *next; activity; activity = next) {
		next = activity->hh.next;
		free(activity->key);
		free(activity->process);
		free(activity->thread);
		free(activity);
	}
}

static char *numbered(const char *name, int64_t number)
{
	return number > 1 ? xasprintf("%s #%" PRId64, name, number) : xstrdup(name);
}

static void add_activity(struct activity *sum, const struct activity *part)
{
	sum->samples += part->samples;
	sum->weight += part->weight;
	sum->running_ns += part->running_ns;
	sum->blocked_ns += part->blocked_ns;
	sum->preempted_ns += part->preempted_ns;
}

/* `seen` counts the names that this execution has used so far. */
static struct activity *merge_thread(struct threads *threads, struct activity **seen,
				     const struct capture_thread *thread, struct activity *own)
{
	struct activity *program = activity_for(&threads->programs, xstrdup(thread->program));
	if (!program->process)
		program->process = xstrdup(thread->program);
	struct activity *process = activity_for(seen, xasprintf("i%" PRId64, thread->process));
	if (!process->process) {
		struct activity *namesakes = activity_for(seen, xasprintf("p%s", thread->program));
		process->process = numbered(thread->program, ++namesakes->processes);
		program->processes++;
		process->follows_exec =
			activity_for(seen, xasprintf("d%" PRId64, thread->pid))->processes++ > 0;
	}
	struct activity *namesakes =
		activity_for(seen, xasprintf("t%" PRId64 " %s", thread->process, thread->name));
	AUTO_FREE char *name = numbered(thread->name, ++namesakes->threads);
	struct activity *merged =
		activity_for(&threads->each, xasprintf("%s\n%s", process->process, name));
	if (!merged->process) {
		merged->process = xstrdup(process->process);
		merged->thread = STEAL(name);
		struct activity *first =
			activity_for(&threads->processes, xstrdup(merged->process));
		if (!first->pid)
			first->pid = thread->pid;
		merged->pid = first->pid;
		merged->tid = thread->tid;
		merged->follows_exec = process->follows_exec && thread->tid == thread->pid;
	}
	own->running_ns = thread->running_ns;
	own->blocked_ns = thread->blocked_ns;
	own->preempted_ns = thread->preempted_ns;
	add_activity(merged, own);
	add_activity(program, own);
	return merged;
}

struct threads threads_merge(const struct capture *capture)
{
	struct threads threads = { .of = xcalloc(capture->count, sizeof *threads.of),
				   .execution_count = capture->count };
	for (size_t i = 0; i < capture->count; i++) {
		const struct capture_execution *execution = &capture->executions[i];
		CLEANUP(activities_free) struct activity *seen = NULL;
		AUTO_FREE struct activity *own = xcalloc(execution->thread_count, sizeof *own);
		for (size_t j = 0; j < execution->stack_count; j++) {
			own[execution->stacks[j].thread].samples += execution->stacks[j].samples;
			own[execution->stacks[j].thread].weight += execution->stacks[j].weight;
		}
		threads.of[i] = xcalloc(execution->thread_count, sizeof **threads.of);
		for (size_t j = 0; j < execution->thread_count; j++)
			threads.of[i][j] =
				merge_thread(&threads, &seen, &execution->threads[j], &own[j]);
	}
	return threads;
}

void threads_free(struct threads *threads)
{
	for (size_t i = 0; i < threads->execution_count; i++)
		free(threads->of[i]);
	free(threads->of);
	activities_free(&threads->each);
	activities_free(&threads->programs);
	activities_free(&threads->processes);
}

static int busiest_first(const struct activity *a, const struct activity *b)
{
	if (a->weight != b->weight)
		return a->weight < b->weight ? 1 : -1;
	return (a->running_ns < b->running_ns) - (a->running_ns > b->running_ns);
}

static void write_table(const struct summary *summary, struct activity **table, bool by_thread)
{
	profrun_job *job = summary->job;
	struct profrun_column columns[] = {
		{ "process" },
		by_thread ? (struct profrun_column){ "thread" }
			  : (struct profrun_column){ "processes", "count" },
		summary->value,
		{ "share", "ratio" },
		{ "samples", "count" },
		{ summary->has_switches ? "running_ns" : NULL, "ns" },
		{ "blocked_ns", "ns" },
		{ "preempted_ns", "ns" },
		{ NULL },
	};
	profrun_set *rows = job->table(job, by_thread ? "threads" : "processes", columns);
	int64_t room = job->number(job, "top");
	HASH_SORT(*table, busiest_first);
	for (const struct activity *row = *table; row && room-- > 0; row = row->hh.next) {
		const struct profrun_cell cells[] = {
			{ row->process },
			{ row->thread, row->processes / summary->executions },
			{ .number = round(row->weight / summary->executions) },
			{ .number = (double)row->weight / summary->weight },
			{ .number = row->samples },
			{ .number = round(row->running_ns / summary->executions) },
			{ .number = round(row->blocked_ns / summary->executions) },
			{ .number = round(row->preempted_ns / summary->executions) },
		};
		job->row(rows, cells, COUNT_OF(cells) - (summary->has_switches ? 0 : 3));
	}
}

void summary_write_threads(const struct summary *summary, struct threads *threads)
{
	write_table(summary, &threads->each, true);
	write_table(summary, &threads->programs, false);
}
