/* The table of contended locks. A lock that has no symbol goes by the function that takes it. */
#include <math.h>

#include "lib/base/text.h"
#include "plugins/wait/lane/results.h"
#include "plugins/wait/lane/tally.h"

/* With less evidence than this of the holder's activity, only its function is named. */
#define LEAST_SEEN_PART 0.1

struct lock {
	char *name;
	uint32_t cause;
	double waited_ns, waits;
	struct tally *waiters, *releasers;
	UT_hash_handle hh;
};

struct locks {
	struct wording *wording;
	const struct walk *walk;
	struct lock *rows;
	struct entry *calls; /* time waited, by cause and call */
};

static struct lock *lock_for(struct locks *locks, uint32_t cause, uint32_t stack)
{
	const char *symbol = locks->wording->log->causes[cause].name;
	const char *function = wording_function(locks->wording, stack);
	AUTO_FREE char *name = symbol ? xstrdup(symbol) : xasprintf("taken in %s", function ?: "?");
	struct lock *lock;
	HASH_FIND_STR(locks->rows, name, lock);
	if (!lock) {
		lock = xcalloc(1, sizeof *lock);
		lock->name = STEAL(name);
		lock->cause = cause;
		HASH_ADD_STR(locks->rows, name, lock);
	}
	return lock;
}

static bool is_lock_wait(const struct locks *locks, const struct entry *entry)
{
	return entry->key.activity == ACTIVITY_BLOCKED && entry->ns >= 1 &&
	       wait_is_on_lock(locks->wording->log->causes[entry->key.cause].kind);
}

static struct entry *call_of(struct locks *locks, const struct entry_key *key)
{
	return entry_for(&locks->calls,
			 (struct entry_key){ .cause = key->cause, .call = key->call });
}

/* A wrapper counts and names by the call's address. Where one call serves several functions, its
 * figures are shared among them as the time waited is. */
static void add_from_wrappers(struct locks *locks, struct lock *lock, const struct entry *waits)
{
	const struct log *log = locks->wording->log;
	const struct entry_key *key = &waits->key;
	double part = waits->ns / call_of(locks, key)->ns;
	for (size_t i = 1; i < log->contention_count; i++)
		if (log->contentions[i].cause == key->cause &&
		    log->contentions[i].call == key->call)
			lock->waits += part * log->contentions[i].count;
	for (const struct entry *by = locks->walk->releases; by; by = by->hh.next)
		if (by->key.cause == key->cause && by->key.call == key->call)
			tally_add(&lock->releasers, wording_function(locks->wording, by->key.stack),
				  part * by->ns);
}

static void collect(struct locks *locks)
{
	const struct walk *walk = locks->walk;
	for (const struct entry *entry = walk->all.entries; entry; entry = entry->hh.next)
		if (is_lock_wait(locks, entry))
			call_of(locks, &entry->key)->ns += entry->ns;
	for (const struct entry *entry = walk->all.entries; entry; entry = entry->hh.next) {
		if (!is_lock_wait(locks, entry))
			continue;
		struct lock *lock = lock_for(locks, entry->key.cause, entry->key.stack);
		lock->waited_ns += entry->ns;
		tally_add(&lock->waiters, wording_function(locks->wording, entry->key.stack) ?: "?",
			  entry->ns);
		if (entry->key.call)
			add_from_wrappers(locks, lock, entry);
	}
	/* Polling sees that a thread waits, but not how often. */
	bool is_polled = walk->log->totals.polled_ns > (walk->end - walk->start) / 10;
	for (const struct entry *count = walk->wait_counts; count && !is_polled;
	     count = count->hh.next)
		if (!count->key.call)
			lock_for(locks, count->key.cause, count->key.stack)->waits += count->ns;
}

static size_t rows_of_cause(const struct locks *locks, uint32_t cause)
{
	size_t count = 0;
	for (const struct lock *lock = locks->rows; lock; lock = lock->hh.next)
		count += lock->cause == cause;
	return count;
}

/* Locks with no symbol share a cause, so what one's holder did is known only if it is alone. */
static char *describe_holder(const struct locks *locks, struct lock *lock)
{
	CLEANUP(tally_free) struct tally *doing = NULL;
	double seen_ns = 0;
	const struct entry *entry =
		rows_of_cause(locks, lock->cause) == 1 ? locks->walk->all.entries : NULL;
	for (; entry; entry = entry->hh.next) {
		if (entry->key.holding != lock->cause)
			continue;
		AUTO_FREE char *text = wording_describe(locks->wording, &entry->key, false);
		tally_add(&doing, text, entry->ns);
		seen_ns += entry->ns;
	}
	tally_sort(&doing);
	tally_sort(&lock->releasers);
	double most_ns = fmin(lock->waited_ns, locks->walk->end - locks->walk->start);
	if (doing && (seen_ns >= LEAST_SEEN_PART * most_ns || !lock->releasers))
		return xstrdup(doing->text);
	return xstrdup(lock->releasers ? lock->releasers->text : NULL);
}

static int compare_locks(const struct lock *a, const struct lock *b)
{
	return (a->waited_ns < b->waited_ns) - (a->waited_ns > b->waited_ns);
}

static void write_table(struct locks *locks)
{
	static const struct profrun_column columns[] = { { "lock" },
							 { "waited_ns", "ns", PROFRUN_LOWER },
							 { "waits", "count", PROFRUN_LOWER },
							 { "waiter" },
							 { "holder" },
							 { NULL } };
	profrun_job *job = locks->wording->job;
	profrun_set *table = job->table(job, "locks", columns);
	int64_t room = job->number(job, "top");
	HASH_SORT(locks->rows, compare_locks);
	for (struct lock *lock = locks->rows; lock && lock->waiters && room--;
	     lock = lock->hh.next) {
		AUTO_FREE char *holder = describe_holder(locks, lock);
		tally_sort(&lock->waiters);
		job->row(table,
			 (struct profrun_cell[]){
				 { lock->name },
				 { .number = round(lock->waited_ns) },
				 { .number = lock->waits ? round(lock->waits) : NAN },
				 { lock->waiters->text },
				 { holder } },
			 5);
	}
	if (locks->rows &&
	    locks->rows->waited_ns >= (locks->walk->end - locks->walk->start) / 100.0)
		job->headline(job, "locks");
}

void locks_write(struct wording *wording, const struct walk *walk)
{
	struct locks locks = { wording, walk };
	collect(&locks);
	write_table(&locks);
	struct lock *lock = locks.rows;
	HASH_CLEAR(hh, locks.rows);
	for (struct lock *next; lock; lock = next) {
		next = lock->hh.next;
		tally_free(&lock->waiters);
		tally_free(&lock->releasers);
		free(lock->name);
		free(lock);
	}
	entries_free(locks.calls);
}
