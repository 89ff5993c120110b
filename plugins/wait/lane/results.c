#include "plugins/wait/lane/results.h"

#include <math.h>

#include "lib/base/text.h"
#include "plugins/wait/lane/tally.h"

enum { PROCESS_ROW_LIMIT = 10000 };
enum column { WALL, RUNNING, BLOCKED, PREEMPTED, COLUMN_COUNT };

static const struct profrun_column wall_columns[] = { { "wall_ns", "ns" },
						      { "running_ns", "ns" },
						      { "blocked_ns", "ns" },
						      { "preempted_ns", "ns" },
						      { NULL } };
static const struct profrun_column path_columns[] = { { "wall_ns", "ns", PROFRUN_LOWER },
						      { NULL } };

static enum column column_of(enum activity activity)
{
	if (activity == ACTIVITY_PREEMPTED)
		return PREEMPTED;
	return activity == ACTIVITY_RUNNING || activity == ACTIVITY_EXITING ? RUNNING : BLOCKED;
}

/* "[sleep, holding hot_lock]", by which a comparison names a lock that was added. NULL unless it
 * is a wait with a lock held. */
static char *leaf_with_lock(const struct wording *wording, const struct entry_key *key)
{
	if (key->activity != ACTIVITY_BLOCKED || !key->holding)
		return NULL;
	const char *leaf = wording_leaf(wording, key);
	return xasprintf("%.*s, holding %s]", (int)strlen(leaf) - 1, leaf,
			 wording->log->causes[key->holding].name ?: "a lock");
}

static void write_profile(const struct wording *wording, profrun_set *profile,
			  const struct entry *entries, bool is_path)
{
	profrun_job *job = wording->job;
	double exact_ns = 0; /* rounding is carried along, so that the sum stays exact */
	for (const struct entry *entry = entries; entry; entry = entry->hh.next) {
		const struct entry_key *key = &entry->key;
		int64_t values[COLUMN_COUNT] = { llround(exact_ns + entry->ns) -
						 llround(exact_ns) };
		exact_ns += entry->ns;
		if (!values[WALL])
			continue;
		values[column_of(key->activity)] = values[WALL];
		AUTO_FREE char *with_lock = is_path ? leaf_with_lock(wording, key) : NULL;
		const char *leaf = with_lock ?: wording_leaf(wording, key);
		size_t added = leaf != NULL;
		AUTO_FREE struct profrun_frame *frames = wording_frames(wording, key->stack, added);
		if (leaf)
			frames[0].function = leaf;
		job->label(profile, "process",
			   wording->processes[wording->log->threads[key->thread].process]);
		job->label(profile, "thread", wording->threads[key->thread]);
		job->sample(profile, frames, added + wording->log->stacks[key->stack].depth, values,
			    is_path ? 1 : COLUMN_COUNT);
	}
}

static void write_metrics(profrun_job *job, const struct walk *walk)
{
	double sums[COLUMN_COUNT] = { 0 }, unexplained_ns = 0;
	for (const struct entry *entry = walk->path.entries; entry; entry = entry->hh.next) {
		sums[column_of(entry->key.activity)] += entry->ns;
		unexplained_ns += entry->unexplained_ns;
	}
	job->metric(job, "critical_path_ns", walk->end - walk->start, "ns", PROFRUN_LOWER);
	job->metric(job, "path_running_ns", round(sums[RUNNING]), "ns", PROFRUN_LOWER);
	job->metric(job, "path_blocked_ns", round(sums[BLOCKED]), "ns", PROFRUN_LOWER);
	job->metric(job, "path_preempted_ns", round(sums[PREEMPTED]), "ns", PROFRUN_NEUTRAL);
	job->metric(job, "unexplained_ns", round(unexplained_ns), "ns", PROFRUN_NEUTRAL);
}

static char *describe_with_lock(struct wording *wording, const struct entry_key *key,
				bool with_quotes)
{
	AUTO_FREE char *doing = wording_describe(wording, key, with_quotes);
	const char *lock = wording->log->causes[key->holding].name, *quote = with_quotes ? "`" : "";
	if (!key->holding)
		return STEAL(doing);
	return lock ? xasprintf("%s while it holds %s%s%s", doing, quote, lock, quote)
		    : xasprintf("%s while it holds a lock", doing);
}

/* A lock is seen to be held only at ticks at which another thread wants it. So an activity is one
 * row, which names the lock if that was seen for most of its time. */
static struct tally *tally_activities(struct wording *wording, const struct entry *entries,
				      bool with_quotes)
{
	struct tally *plain = NULL, *holding = NULL, *rows = NULL;
	for (int pass = 0; pass < 2; pass++) {
		for (const struct entry *entry = entries; entry; entry = entry->hh.next) {
			AUTO_FREE char *doing = wording_describe(wording, &entry->key, with_quotes);
			AUTO_FREE char *with_lock =
				describe_with_lock(wording, &entry->key, with_quotes);
			struct tally *whole = tally_add(&plain, doing, pass ? 0 : entry->ns);
			struct tally *part = tally_add(&holding, with_lock, pass ? 0 : entry->ns);
			if (pass && entry->key.holding && part->sum > whole->sum / 2) {
				tally_add(&rows, with_lock, whole->sum);
				whole->sum = 0;
			}
		}
	}
	for (const struct tally *rest = plain; rest; rest = rest->hh.next)
		if (rest->sum >= 1)
			tally_add(&rows, rest->text, rest->sum);
	tally_free(&plain);
	tally_free(&holding);
	tally_sort(&rows);
	return rows;
}

static void write_activities(struct wording *wording, const struct walk *walk)
{
	static const struct profrun_column columns[] = {
		{ "activity" }, { "wall_ns", "ns", PROFRUN_LOWER }, { "share", "ratio" }, { NULL }
	};
	profrun_job *job = wording->job;
	double wall_ns = walk->end - walk->start;
	profrun_set *table = job->table(job, "activities", columns);
	CLEANUP(tally_free)
	struct tally *rows = tally_activities(wording, walk->path.entries, false);
	int64_t room = job->number(job, "top");
	for (const struct tally *row = rows; row && room--; row = row->hh.next)
		job->row(table,
			 (struct profrun_cell[]){ { row->text },
						  { .number = round(row->sum) },
						  { .number = row->sum / wall_ns } },
			 3);
	CLEANUP(tally_free) struct tally *top = tally_activities(wording, walk->path.entries, true);
	if (top)
		job->finding(job, "%.0f%% of the wall time is %s.", 100 * top->sum / wall_ns,
			     top->text);
}

struct process_row {
	uint32_t number;
	int64_t path_ns;
};

static int compare_process_rows(const void *a, const void *b)
{
	const struct process_row *left = a, *right = b;
	if (left->path_ns != right->path_ns)
		return left->path_ns < right->path_ns ? 1 : -1;
	return left->number < right->number ? -1 : 1;
}

static void write_processes(const struct wording *wording, const struct walk *walk)
{
	static const struct profrun_column columns[] = {
		{ "process" },	      { "path_ns", "ns", PROFRUN_LOWER },
		{ "start_ns", "ns" }, { "end_ns", "ns" },
		{ "command" },	      { NULL }
	};
	profrun_job *job = wording->job;
	const struct log *log = wording->log;
	AUTO_FREE struct process_row *rows = xcalloc(log->process_count, sizeof *rows);
	for (size_t i = 1; i < log->thread_count; i++)
		rows[log->threads[i].process].path_ns += walk->threads[i].path_ns;
	for (size_t i = 1; i < log->process_count; i++)
		rows[i].number = i;
	qsort(rows + 1, log->process_count - 1, sizeof *rows, compare_process_rows);
	profrun_set *table = job->table(job, "processes", columns);
	for (size_t i = 1; i < log->process_count && i <= PROCESS_ROW_LIMIT; i++) {
		const struct log_process *process = &log->processes[rows[i].number];
		job->row(table,
			 (struct profrun_cell[]){ { wording->processes[rows[i].number] },
						  { .number = rows[i].path_ns },
						  { .number = process->start - log->totals.start },
						  { .number = process->end - log->totals.start },
						  { process->command ?: process->name } },
			 5);
	}
	if (log->process_count > 2)
		job->headline(job, "processes");
}

void results_write(struct wording *wording, const struct walk *walk)
{
	profrun_job *job = wording->job;
	write_metrics(job, walk);
	write_profile(wording, job->profile(job, "critical_path", path_columns), walk->path.entries,
		      true);
	write_profile(wording, job->profile(job, "wall", wall_columns), walk->all.entries, false);
	write_activities(wording, walk);
	job->headline(job, "critical_path_ns");
	job->headline(job, "unexplained_ns");
	job->headline(job, "activities");
	locks_write(wording, walk);
	write_processes(wording, walk);
}
