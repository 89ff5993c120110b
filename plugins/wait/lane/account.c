#include "plugins/wait/lane/account.h"

#include <math.h>

#include "lib/base/clock.h"

/* Stand-ins that fall short of the unprobed time by more than chance would explain are not a
 * sample of it: some waits are over before any probe can reach them. */
#define MOST_STRETCH 2.0
/* A thread that ran for less has too few samples of its own, and is pooled with its namesakes. */
#define OWN_SAMPLES_NS (20 * NS_PER_MS)

struct pool {
	char *name;
	double running_ns, sampled_ns;
	UT_hash_handle hh;
};

struct thread_sums {
	double running_ns;
	struct pool *pool;
	const struct entry **stand_ins;
	size_t stand_in_count;
};

struct entry *entry_for(struct entry **table, struct entry_key key)
{
	struct entry *entry;
	HASH_FIND(hh, *table, &key, sizeof key, entry);
	if (!entry) {
		entry = xcalloc(1, sizeof *entry);
		entry->key = key;
		HASH_ADD(hh, *table, key, sizeof key, entry);
	}
	return entry;
}

void entries_free(struct entry *table)
{
	struct entry *entry = table;
	HASH_CLEAR(hh, table);
	for (struct entry *next; entry; entry = next) {
		next = entry->hh.next;
		free(entry);
	}
}

static void add(struct entry **table, struct entry_key key, double ns, double unexplained_ns)
{
	if (ns <= 0)
		return;
	struct entry *entry = entry_for(table, key);
	entry->ns += ns;
	entry->unexplained_ns += unexplained_ns;
}

void account_add(struct account *account, struct entry_key key, int64_t ns, bool is_unexplained)
{
	add(&account->entries, key, ns, is_unexplained ? ns : 0);
}

void account_add_sample(struct account *account, const struct interval *sample)
{
	add(&account->samples,
	    (struct entry_key){ sample->thread, sample->stack, .holding = sample->holding },
	    sample->weight, 0);
}

/* A delay is not told apart by what was waited on before it. */
static void add_part_of_wait(struct account *account, struct entry_key key, double ns,
			     double unexplained_ns)
{
	if (key.activity == ACTIVITY_PREEMPTED)
		key.cause = key.call = 0;
	key.ending = 0;
	add(&account->entries, key, ns, unexplained_ns);
}

void account_add_wait(struct account *account, const struct interval *wait, int64_t start,
		      int64_t end, bool is_unexplained)
{
	struct entry_key key = { wait->thread, wait->stack,   wait->cause,
				 wait->call,   wait->holding, .ending = wait->ending };
	const int64_t lengths[] = {
		[ACTIVITY_PREEMPTED] = end - (start > wait->woken ? start : wait->woken),
		[ACTIVITY_BLOCKED] = (end < wait->woken ? end : wait->woken) - start,
	};
	for (key.activity = ACTIVITY_PREEMPTED; key.activity <= ACTIVITY_BLOCKED; key.activity++) {
		int64_t ns = lengths[key.activity];
		int64_t unexplained_ns =
			is_unexplained && key.activity == ACTIVITY_BLOCKED ? ns : 0;
		if (wait->stack)
			add_part_of_wait(account, key, ns, unexplained_ns);
		else
			add(&account->unprobed, key, ns, unexplained_ns);
	}
}

static struct pool *pool_for(struct pool **pools, const struct log *log, uint32_t number,
			     double running_ns)
{
	const struct log_thread *thread = &log->threads[number];
	AUTO_FREE char *name =
		running_ns >= OWN_SAMPLES_NS
			? xasprintf("%u", number)
			: xasprintf("%s\n%s", log->processes[thread->process].name, thread->name);
	struct pool *pool;
	HASH_FIND_STR(*pools, name, pool);
	if (!pool) {
		pool = xcalloc(1, sizeof *pool);
		pool->name = STEAL(name);
		HASH_ADD_STR(*pools, name, pool);
	}
	pool->running_ns += running_ns;
	return pool;
}

/* Where the kernel was not sampled, what the samples leave over was spent there, and giving it to
 * them would blame the wrong code. */
static double sampled_part(const struct pool *pool, const struct log *log)
{
	if (!pool->sampled_ns)
		return 0;
	return log->totals.has_kernel_samples ? 1 : fmin(1, pool->sampled_ns / pool->running_ns);
}

static void settle_running(struct account *account, struct thread_sums *threads,
			   const struct log *log)
{
	struct pool *pools = NULL;
	for (const struct entry *entry = account->entries; entry; entry = entry->hh.next)
		if (entry->key.activity == ACTIVITY_RUNNING)
			threads[entry->key.thread].running_ns += entry->ns;
	for (size_t i = 1; i < log->thread_count; i++)
		threads[i].pool = pool_for(&pools, log, i, threads[i].running_ns);
	for (const struct entry *sample = account->samples; sample; sample = sample->hh.next)
		threads[sample->key.thread].pool->sampled_ns += sample->ns;
	for (struct entry *entry = account->entries; entry; entry = entry->hh.next)
		if (entry->key.activity == ACTIVITY_RUNNING)
			entry->ns *= 1 - sampled_part(threads[entry->key.thread].pool, log);
	for (const struct entry *sample = account->samples; sample; sample = sample->hh.next) {
		const struct pool *pool = threads[sample->key.thread].pool;
		add(&account->entries, sample->key,
		    sample->ns / pool->sampled_ns * pool->running_ns * sampled_part(pool, log), 0);
	}
	struct pool *pool = pools;
	HASH_CLEAR(hh, pools);
	for (struct pool *next; pool; pool = next) {
		next = pool->hh.next;
		free(pool->name);
		free(pool);
	}
}

static bool can_stand_in(const struct entry_key *probed, const struct entry_key *unprobed)
{
	return probed->call == unprobed->call &&
	       (!unprobed->cause || !unprobed->call || probed->cause == unprobed->cause) &&
	       (unprobed->ending == ENDING_UNKNOWN || probed->ending == unprobed->ending);
}

/* What is not known of a wait's end is known of its stand-in's, if that was ended from outside. */
static void settle_unprobed(struct account *account, const struct entry *waits, double whole_ns,
			    const struct thread_sums *thread)
{
	double weight = 0;
	for (size_t i = 0; i < thread->stand_in_count; i++)
		if (can_stand_in(&thread->stand_ins[i]->key, &waits->key))
			weight += thread->stand_ins[i]->ns;
	double covered = weight ? fmin(1, MOST_STRETCH * weight / whole_ns) : 0;
	for (size_t i = 0; weight && i < thread->stand_in_count; i++) {
		struct entry_key key = thread->stand_ins[i]->key;
		double part = covered * thread->stand_ins[i]->ns / weight;
		if (!can_stand_in(&key, &waits->key))
			continue;
		key.activity = waits->key.activity;
		add_part_of_wait(account, key, part * waits->ns,
				 key.ending == ENDING_OUTSIDE ? 0 : part * waits->unexplained_ns);
	}
	struct entry_key rest = waits->key;
	rest.stack = rest.call;
	add_part_of_wait(account, rest, (1 - covered) * waits->ns,
			 (1 - covered) * waits->unexplained_ns);
}

static double unprobed_ns(const struct account *account, struct entry_key key)
{
	double ns = 0;
	for (key.activity = ACTIVITY_PREEMPTED; key.activity <= ACTIVITY_BLOCKED; key.activity++) {
		const struct entry *entry;
		HASH_FIND(hh, account->unprobed, &key, sizeof key, entry);
		ns += entry ? entry->ns : 0;
	}
	return ns;
}

void account_settle(struct account *account, const struct account *whole, struct entry *stand_ins,
		    const struct log *log)
{
	AUTO_FREE struct thread_sums *threads = xcalloc(log->thread_count, sizeof *threads);
	settle_running(account, threads, log);
	for (const struct entry *entry = stand_ins; entry; entry = entry->hh.next) {
		struct thread_sums *thread = &threads[entry->key.thread];
		*ARRAY_ADD(thread->stand_ins, thread->stand_in_count) = entry;
	}
	for (const struct entry *waits = account->unprobed; waits; waits = waits->hh.next)
		settle_unprobed(account, waits, unprobed_ns(whole, waits->key),
				&threads[waits->key.thread]);
	for (size_t i = 0; i < log->thread_count; i++)
		free(threads[i].stand_ins);
}

void account_free(struct account *account)
{
	entries_free(account->entries);
	entries_free(account->samples);
	entries_free(account->unprobed);
}
