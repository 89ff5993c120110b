#include "core/process/shared_peak.h"

#include <unistd.h>

#include "tests/unit/unit.h"

enum { PROCESSES = 5, HELD = 100000, BATCH = 512 };

/* All in pages. `seen_moving` of the `moving` ones are counted by every process. */
static void add(struct shared_peak *peak, int64_t held, int64_t moving, int64_t seen_moving)
{
	shared_peak_add(peak, (held + (PROCESSES - 1) * seen_moving) * getpagesize(), PROCESSES,
			moving);
}

static int64_t pages(const struct shared_peak *peak)
{
	return peak->bytes / getpagesize();
}

TEST(one_sum_is_enough_when_no_page_moves)
{
	struct shared_peak peak = { 0 };
	add(&peak, 10, 0, 0);
	add(&peak, HELD, 0, 0);
	add(&peak, 10, 0, 0);
	CU_ASSERT_EQUAL(pages(&peak), HELD);
}

TEST(shared_pages_that_move_do_not_raise_the_peak)
{
	struct shared_peak peak = { 0 };
	add(&peak, HELD, BATCH, BATCH);
	add(&peak, HELD, 0, 0);
	for (int i = 1; i < SHARED_PEAK_SUMS; i++)
		add(&peak, HELD, 32, 32);
	add(&peak, HELD, 0, 0);
	add(&peak, HELD, BATCH, BATCH);
	CU_ASSERT_EQUAL(pages(&peak), HELD);
}

TEST(a_level_that_lasts_counts_in_full_though_pages_never_stop_moving)
{
	struct shared_peak peak = { 0 };
	for (int i = 0; i < 3 * SHARED_PEAK_SUMS; i++)
		add(&peak, HELD, BATCH, i % 4 ? BATCH : 0);
	CU_ASSERT_EQUAL(pages(&peak), HELD);
}

TEST(a_brief_peak_loses_only_what_could_have_been_counted_again)
{
	struct shared_peak peak = { 0 };
	add(&peak, HELD, 10, 0);
	CU_ASSERT_EQUAL(pages(&peak), HELD - PROCESSES * 10);
	/* Far more than are ever on their way at once. */
	add(&peak, (int64_t)100 * HELD, HELD, 0);
	CU_ASSERT(pages(&peak) > (int64_t)98 * HELD && pages(&peak) <= (int64_t)99 * HELD);
}

TEST(pages_move_while_the_kernel_is_held_up_too)
{
	struct migration idle = { 70, 0 }, held_up = { 70, BATCH }, ended = { 100, 0 };
	CU_ASSERT_EQUAL(migration_between(idle, idle), 0);
	CU_ASSERT_EQUAL(migration_between(held_up, held_up), BATCH);
	CU_ASSERT_EQUAL(migration_between(idle, held_up), BATCH);
	CU_ASSERT_EQUAL(migration_between(idle, ended), 30);
}
