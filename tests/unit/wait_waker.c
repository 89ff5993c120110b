#include "lib/base/clock.h"
#include "plugins/wait/supervisor/waker.h"
#include "tests/unit/unit.h"

#define END (100 * NS_PER_MS)

enum { MAIN = 1, HELPER, WAITER };

/* Polling has found that a helper thread is gone, and that a thread of another process has left a
 * wait. The helper and its main thread were last seen to run at these times. Gives the waker. */
static uint32_t waker_if(enum sighting of_main, int64_t main_ran, int64_t helper_ran)
{
	struct program ending = { 0 }, waiting = { 0 };
	struct task first = { .tid = MAIN,
			      .number = MAIN,
			      .program = &ending,
			      .state = THREAD_BLOCKED,
			      .last_ran = main_ran,
			      .polled.sighting = of_main };
	struct task helper = { .tid = HELPER,
			       .number = HELPER,
			       .program = &ending,
			       .state = THREAD_UNWATCHED,
			       .ran_before = helper_ran,
			       .got_cpu = END,
			       .last_ran = END,
			       .next = &first };
	struct probe probe = { .kind = WAIT_FILE_LOCK, .wakers.any_thread = true };
	struct task waiter = { .tid = WAITER,
			       .number = WAITER,
			       .program = &waiting,
			       .probe = &probe,
			       .seen_blocked = END / 2 };
	struct interval wait = { .start = END / 2, .end = END };
	static struct model model = { .now = END, .gap_ns = 2 * NS_PER_MS, .is_polled = true };
	ending.main = &first;
	model.idle = &helper;
	waker_find(&model, &waiter, &wait);
	model.idle = NULL;
	return wait.waker;
}

TEST(a_thread_that_may_only_have_died_with_its_process_wakes_no_other_process)
{
	CU_ASSERT_EQUAL(waker_if(SEEN_GONE, 1, 1), 0);
	CU_ASSERT_EQUAL(waker_if(SEEN_GONE, END - 1, 1), MAIN);
}

TEST(one_that_ended_alone_or_was_seen_to_run_does)
{
	CU_ASSERT_EQUAL(waker_if(SEEN_BLOCKED, 1, 1), HELPER);
	CU_ASSERT_EQUAL(waker_if(SEEN_GONE, 1, END - 1), HELPER);
}
