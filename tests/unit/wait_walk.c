/* The critical path, on logs that are made by hand. Times are in ms. */
#include <math.h>

#include "lib/base/clock.h"
#include "plugins/wait/lane/walk.h"
#include "tests/unit/unit.h"

enum { MAIN = 1, WORKER, IDLER };
enum { COMPUTE = 1, WORK, WAIT, NAP, DECOY, STACK_COUNT };

#define RUNS(who, from, to) \
	{ \
		from, to, to, .thread = who, .type = INTERVAL_RUNNING \
	}
#define SAMPLE(who, at, ms, where) \
	{ \
		at, at, at, ms, who, where, .type = INTERVAL_SAMPLE \
	}
#define WAITS(who, from, woken, to, where, ...) \
	{ \
		from, to, woken, .thread = who, .stack = where, .type = INTERVAL_BLOCKED, \
				 __VA_ARGS__ \
	}
#define BY(who) .ending = ENDING_THREAD, .waker = who
#define OUTSIDE .ending = ENDING_OUTSIDE
#define UNKNOWN .ending = ENDING_UNKNOWN

static struct log_thread threads[IDLER + 1];
static struct log_process processes[2] = { { 0 }, { .name = "program" } };
static struct log_cause causes[] = { { WAIT_CONDITION }, { WAIT_MUTEX } };
static struct log made;

static void walk_log(struct walk *walk, const struct interval *intervals, size_t count, int64_t end,
		     bool has_kernel_samples)
{
	static char *const names[] = { NULL, "main", "worker", "idler" };
	for (uint32_t i = MAIN; i <= IDLER; i++)
		threads[i] =
			(struct log_thread){ i, INT64_MAX, 0, 1, i == MAIN ? 0 : MAIN, names[i] };
	for (size_t i = 0; i < count; i++) {
		struct log_thread *thread = &threads[intervals[i].thread];
		if (intervals[i].start * NS_PER_MS < thread->start)
			thread->start = intervals[i].start * NS_PER_MS;
		thread->end = intervals[i].end * NS_PER_MS;
	}
	made = (struct log){ .totals.has_kernel_samples = has_kernel_samples,
			     .processes = processes,
			     .threads = threads,
			     .causes = causes,
			     .thread_count = COUNT_OF(threads) };
	walk_start(walk, &made, 0, end * NS_PER_MS, MAIN);
	while (count--) {
		struct interval interval = intervals[count];
		interval.start *= NS_PER_MS;
		interval.woken *= NS_PER_MS;
		interval.end *= NS_PER_MS;
		interval.weight *= NS_PER_MS;
		walk_add(walk, &interval);
	}
	walk_finish(walk);
}

#define WALK(end, has_kernel_samples, ...) \
	CLEANUP(walk_free) struct walk walk; \
	const struct interval intervals[] = { __VA_ARGS__ }; \
	walk_log(&walk, intervals, COUNT_OF(intervals), end, has_kernel_samples)

static long ms_in(const struct account *account, enum activity activity, uint32_t stack)
{
	double ns = 0;
	for (const struct entry *entry = account->entries; entry; entry = entry->hh.next)
		if (entry->key.activity == activity && entry->key.stack == stack)
			ns += entry->ns;
	return lround(ns / NS_PER_MS);
}

static void assert_sums(const struct walk *walk, long wall_ms, long unexplained_ms)
{
	double ns = 0, unexplained_ns = 0;
	for (const struct entry *entry = walk->path.entries; entry; entry = entry->hh.next) {
		ns += entry->ns;
		unexplained_ns += entry->unexplained_ns;
	}
	CU_ASSERT_EQUAL(lround(ns / NS_PER_MS), wall_ms);
	CU_ASSERT_EQUAL(lround(unexplained_ns / NS_PER_MS), unexplained_ms);
}

TEST(the_path_goes_to_the_waker_and_idle_threads_take_no_share)
{
	WALK(100, true, SAMPLE(MAIN, 5, 10, COMPUTE), RUNS(MAIN, 0, 10),
	     WAITS(WORKER, 1, 10, 10, WAIT, BY(MAIN)), SAMPLE(WORKER, 30, 40, WORK),
	     WAITS(MAIN, 10, 50, 55, WAIT, BY(WORKER)), SAMPLE(WORKER, 60, 40, DECOY),
	     RUNS(WORKER, 10, 90), WAITS(MAIN, 55, 100, 100, NAP, OUTSIDE),
	     WAITS(IDLER, 1, 100, 100, WAIT, UNKNOWN));
	assert_sums(&walk, 100, 0);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, COMPUTE), 10);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, WORK), 40);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_PREEMPTED, WAIT), 5);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_BLOCKED, NAP), 45);
	CU_ASSERT_EQUAL(ms_in(&walk.all, ACTIVITY_RUNNING, DECOY), 40);
	CU_ASSERT_EQUAL(ms_in(&walk.all, ACTIVITY_BLOCKED, WAIT), 9 + 40 + 99);
}

TEST(a_wait_with_no_known_waker_is_unexplained)
{
	WALK(50, true, RUNS(MAIN, 0, 10), SAMPLE(WORKER, 20, 40, WORK), RUNS(WORKER, 5, 45),
	     WAITS(MAIN, 10, 50, 50, WAIT, UNKNOWN));
	assert_sums(&walk, 50, 40);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, WORK), 0);
}

TEST(a_brief_join_of_an_idle_thread_does_not_lose_the_path)
{
	WALK(100, true, SAMPLE(MAIN, 50, 98, COMPUTE), WAITS(IDLER, 1, 97, 97, WAIT, UNKNOWN),
	     RUNS(MAIN, 0, 98), RUNS(IDLER, 97, 100), WAITS(MAIN, 98, 100, 100, WAIT, BY(IDLER)));
	assert_sums(&walk, 100, 0);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, COMPUTE), 98);
}

TEST(a_thread_that_sleeps_in_a_loop_until_it_is_stopped_takes_only_the_wait_for_it)
{
	WALK(100, true, WAITS(IDLER, 1, 33, 33, NAP, OUTSIDE, .expiry = EXPIRY_ONCE),
	     SAMPLE(MAIN, 50, 80, COMPUTE),
	     WAITS(IDLER, 33, 66, 66, NAP, OUTSIDE, .expiry = EXPIRY_AGAIN), RUNS(MAIN, 0, 80),
	     WAITS(IDLER, 66, 100, 100, NAP, OUTSIDE, .expiry = EXPIRY_AGAIN),
	     WAITS(MAIN, 80, 100, 100, WAIT, BY(IDLER)));
	assert_sums(&walk, 100, 0);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, COMPUTE), 80);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_BLOCKED, NAP), 20);
}

TEST(a_busy_thread_that_is_stopped_and_joined_takes_only_the_wait_for_it)
{
	WALK(100, true, RUNS(MAIN, 0, 1), SAMPLE(WORKER, 50, 50, DECOY),
	     WAITS(MAIN, 1, 97, 97, NAP, OUTSIDE), RUNS(MAIN, 97, 98), RUNS(WORKER, 1, 100),
	     WAITS(MAIN, 98, 100, 100, WAIT, BY(WORKER)));
	assert_sums(&walk, 100, 0);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_BLOCKED, NAP), 96);
}

TEST(of_two_sleeps_of_nearly_one_length_the_longer_is_on_the_path)
{
	WALK(100, true, RUNS(MAIN, 0, 1),
	     WAITS(IDLER, 1, 95, 95, DECOY, OUTSIDE, .expiry = EXPIRY_ONCE),
	     WAITS(MAIN, 1, 95, 95, WAIT, BY(IDLER)),
	     WAITS(WORKER, 1, 100, 100, NAP, OUTSIDE, .expiry = EXPIRY_ONCE),
	     WAITS(MAIN, 95, 100, 100, WAIT, BY(WORKER)));
	assert_sums(&walk, 100, 0);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_BLOCKED, NAP), 99);
}

TEST(a_busy_thread_that_briefly_holds_a_lock_does_not_take_the_path)
{
	WALK(100, true, SAMPLE(MAIN, 50, 90, COMPUTE), RUNS(MAIN, 0, 90),
	     SAMPLE(WORKER, 91, 4, WORK), WAITS(MAIN, 90, 92, 92, WAIT, BY(WORKER), .cause = 1),
	     RUNS(WORKER, 1, 100), RUNS(MAIN, 92, 100));
	assert_sums(&walk, 100, 0);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, WORK), 4);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, COMPUTE), 96);
}

TEST(the_path_passes_an_exit_and_returns_to_the_creator)
{
	WALK(50, true, SAMPLE(MAIN, 3, 5, COMPUTE), RUNS(MAIN, 0, 10), SAMPLE(WORKER, 20, 40, WORK),
	     RUNS(WORKER, 5, 45), WAITS(MAIN, 10, 50, 50, WAIT, BY(WORKER)));
	assert_sums(&walk, 50, 0);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_EXITING, 0), 5);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, WORK), 40);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, COMPUTE), 5);
}

TEST(time_in_an_unsampled_kernel_is_not_given_to_user_code)
{
	WALK(100, false, SAMPLE(MAIN, 50, 10, COMPUTE), RUNS(MAIN, 0, 100));
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, COMPUTE), 10);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_RUNNING, 0), 90);
}

TEST(probed_short_waits_stand_for_the_others_only_as_far_as_they_can)
{
	WALK(100, true, WAITS(MAIN, 0, 10, 10, NAP, OUTSIDE, .weight = 20),
	     WAITS(MAIN, 10, 100, 100, 0, UNKNOWN));
	assert_sums(&walk, 100, 50);
	CU_ASSERT_EQUAL(ms_in(&walk.path, ACTIVITY_BLOCKED, NAP), 10 + 40);
}

TEST(threads_that_seem_to_wake_each_other_at_one_moment_do_not_hang_the_walk)
{
	WALK(20, true, WAITS(MAIN, 0, 20, 20, WAIT, BY(WORKER)),
	     WAITS(WORKER, 0, 20, 20, WAIT, BY(MAIN)));
	assert_sums(&walk, 20, 20);
}
