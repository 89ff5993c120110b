/* The rules of one thread's delays. The wait is a stand-in, so nothing here sleeps. */
#include "plugins/causal/preload/pacer.h"
#include "tests/unit/unit.h"

enum { PERIOD = 1000, SELECTED = 1, OTHER = 2 };

static struct board board;
static struct pacer pacer;
static struct stand_in {
	int64_t waited, oversleep, added_by_others;
	int collections, stops;
	struct sample remainder;
	bool reenter;
} seen;

static struct sample collect(const void *signal)
{
	seen.collections++;
	return signal ? *(const struct sample *)signal : seen.remainder;
}

static int64_t wait_for(int64_t ns, bool exactly)
{
	if (seen.reenter)
		pacer_process(&pacer, &(struct sample){ SELECTED, 1 });
	seen.waited += ns;
	board.delay_ns += seen.added_by_others;
	return ns + seen.oversleep;
}

static void stop(void)
{
	seen.stops++;
}

static void begin(int64_t owed)
{
	static const struct pacer_calls calls = { collect, wait_for, stop };
	seen = (struct stand_in){ 0 };
	board.period_ns = PERIOD;
	board.selected = SELECTED;
	board.speedup = WHOLE_SPEEDUP / 2;
	board.delay_ns = 7000 + owed;
	board.forgiven_ns = 0;
	board.is_placebo = false;
	board.samples[SELECTED] = 0;
	board.samples[OTHER] = 0;
	pacer_open(&pacer, &board, &calls, 7000);
}

static void take_sample(uint32_t location, uint32_t periods)
{
	pacer_process(&pacer, &(struct sample){ location, periods });
}

TEST(processing_pays_the_pending_delay_and_frees_the_guard)
{
	begin(300);
	take_sample(OTHER, 1);
	CU_ASSERT_EQUAL(seen.waited, 300);
	CU_ASSERT_EQUAL(pacer.local_ns, 7300);
	CU_ASSERT_EQUAL(board.samples[OTHER], 1);
	CU_ASSERT_FALSE(pacer.in_use);
}

TEST(with_the_guard_taken_nothing_happens_and_it_stays_taken)
{
	begin(300);
	pacer.in_use = true;
	take_sample(SELECTED, 1);
	pacer_settle(&pacer);
	pacer_defer(&pacer);
	pacer_excuse(&pacer, 0);
	CU_ASSERT_TRUE(pacer.in_use);
	CU_ASSERT_EQUAL(seen.collections, 0);
	CU_ASSERT_EQUAL(seen.waited, 0);
	CU_ASSERT_EQUAL(pacer.local_ns, 7000);
	CU_ASSERT_EQUAL(board.delay_ns, 7300);
}

TEST(a_sample_during_a_pause_is_dropped)
{
	begin(300);
	seen.reenter = true;
	pacer_settle(&pacer);
	CU_ASSERT_EQUAL(board.samples[SELECTED], 0);
	CU_ASSERT_EQUAL(seen.waited, 300);
}

TEST(a_hit_delays_the_others_and_not_its_own_thread)
{
	begin(0);
	take_sample(SELECTED, 3);
	CU_ASSERT_EQUAL(board.delay_ns, 8500);
	CU_ASSERT_EQUAL(seen.waited, 0);
}

TEST(in_a_placebo_a_hit_delays_its_own_thread_too)
{
	begin(0);
	board.is_placebo = true;
	take_sample(SELECTED, 3);
	CU_ASSERT_EQUAL(board.delay_ns, 8500);
	CU_ASSERT_EQUAL(seen.waited, 1500);
}

TEST(a_sample_at_the_end_of_a_wait_leaves_the_delay_to_be_excused)
{
	begin(900);
	pacer_process(&pacer, &(struct sample){ OTHER, 1, .is_in_wait = true });
	pacer_excuse(&pacer, 0);
	CU_ASSERT_EQUAL(board.samples[OTHER], 1);
	CU_ASSERT_EQUAL(seen.waited, 0);
}

TEST(a_dither_pauses_its_own_thread_too)
{
	begin(0);
	pacer_process(&pacer, &(struct sample){ OTHER, 1, .dither_ns = 400 });
	CU_ASSERT_EQUAL(board.delay_ns, 7400);
	CU_ASSERT_EQUAL(seen.waited, 400);
}

TEST(a_hit_first_offsets_what_the_thread_owes)
{
	begin(800);
	take_sample(SELECTED, 1);
	CU_ASSERT_EQUAL(board.delay_ns, 7800);
	CU_ASSERT_EQUAL(seen.waited, 300);
}

TEST(an_oversleep_is_credited_and_published_before_a_wake_up)
{
	begin(300);
	seen.oversleep = 50;
	take_sample(OTHER, 1);
	CU_ASSERT_EQUAL(pacer.local_ns, 7350);
	CU_ASSERT_EQUAL(board.delay_ns, 7300);
	pacer_settle(&pacer);
	CU_ASSERT_EQUAL(board.delay_ns, 7350);
	CU_ASSERT_EQUAL(seen.waited, 300);
}

TEST(delays_of_an_earlier_experiment_are_not_paid)
{
	begin(900);
	board.forgiven_ns = 7800;
	pacer_settle(&pacer);
	CU_ASSERT_EQUAL(seen.waited, 100);
}

TEST(an_excused_thread_owes_nothing)
{
	begin(900);
	pacer_excuse(&pacer, 0);
	pacer_settle(&pacer);
	CU_ASSERT_EQUAL(seen.waited, 0);
}

static int64_t paid_after_deferring(int64_t owed, int64_t arising, int64_t waited)
{
	begin(owed);
	pacer_defer(&pacer);
	CU_ASSERT_EQUAL(seen.waited, 0);
	board.delay_ns += arising;
	pacer_excuse(&pacer, waited);
	pacer_settle(&pacer);
	CU_ASSERT_EQUAL(pacer.local_ns, 7000 + owed + arising);
	return seen.waited;
}

TEST(a_deferred_debt_is_served_by_the_part_of_a_wait_that_is_no_delay)
{
	CU_ASSERT_EQUAL(paid_after_deferring(900, 0, 0), 900);
	CU_ASSERT_EQUAL(paid_after_deferring(900, 0, 200), 700);
	CU_ASSERT_EQUAL(paid_after_deferring(900, 500, 1000), 400);
	CU_ASSERT_EQUAL(paid_after_deferring(900, 500, 5000), 0);
}

TEST(deferring_adds_nothing_that_arose_in_the_wait)
{
	CU_ASSERT_EQUAL(paid_after_deferring(900, 500, 100), 900);
	CU_ASSERT_EQUAL(paid_after_deferring(0, 500, 100), 0);
}

TEST(a_credit_counts_against_the_debt)
{
	begin(900);
	CU_ASSERT_EQUAL(pacer_credit(&pacer, 600), 300);
	board.forgiven_ns = board.delay_ns;
	CU_ASSERT_EQUAL(pacer_credit(&pacer, 0), 0);
	CU_ASSERT_EQUAL(seen.waited, 0);
}

TEST(an_oversleep_is_published_before_a_deferred_wait)
{
	begin(-50);
	pacer_defer(&pacer);
	CU_ASSERT_EQUAL(board.delay_ns, 7000);
	CU_ASSERT_EQUAL(pacer.deferred_ns, 0);
}

TEST(a_thread_goes_on_though_delays_arise_as_fast_as_it_pays)
{
	begin(300);
	seen.added_by_others = 300;
	pacer_settle(&pacer);
	CU_ASSERT_TRUE(seen.waited > 300);
	CU_ASSERT_TRUE(pacer_owes(&pacer));
}

TEST(the_final_drain_counts_and_pays_nothing)
{
	begin(300);
	seen.remainder = (struct sample){ OTHER, 1 };
	pacer_close(&pacer);
	CU_ASSERT_EQUAL(board.samples[OTHER], 1);
	CU_ASSERT_EQUAL(seen.waited, 0);
}

TEST(closing_twice_is_harmless)
{
	begin(300);
	pacer_close(&pacer);
	pacer_close(&pacer);
	take_sample(OTHER, 1);
	pacer_settle(&pacer);
	CU_ASSERT_EQUAL(seen.stops, 1);
	CU_ASSERT_EQUAL(seen.collections, 1);
	CU_ASSERT_EQUAL(seen.waited, 0);
}

TEST(a_thread_cancelled_in_a_pause_still_stops_its_sampler)
{
	begin(0);
	pacer.in_use = true;
	pacer_close(&pacer);
	CU_ASSERT_EQUAL(seen.stops, 1);
}

TEST(only_the_wanted_visit_is_stamped)
{
	begin(0);
	board.points[0].key = 1;
	board.points[0].visits.count = 4;
	board.stamp.visits = 5;
	board.stamp.state = STAMP_WANTED;
	pacer_settle(&pacer);
	CU_ASSERT_EQUAL(board.stamp.state, STAMP_WANTED);
	board.points[0].visits.count++;
	take_sample(OTHER, 1);
	CU_ASSERT_EQUAL(board.stamp.state, STAMP_WRITTEN);
	CU_ASSERT_EQUAL(board.stamp.moment.points[0].visits, 5);
	CU_ASSERT_EQUAL(board.stamp.moment.delay_ns, 7000);
}
