/* From two moments of the board to what each point saw between them, on times of our own. */
#include <string.h>

#include "plugins/causal/helper/watch.h"
#include "tests/unit/unit.h"

static struct board board;

static void enter(struct moment *moment, int64_t virtual_ns)
{
	moment->points[0].flight_sum += 1 - ((uint64_t)virtual_ns << IN_FLIGHT_BITS);
	moment->points[0].arrivals++;
}

static void leave(struct moment *moment, int64_t virtual_ns)
{
	moment->points[0].flight_sum += ((uint64_t)virtual_ns << IN_FLIGHT_BITS) - 1;
	moment->points[0].visits++;
}

static struct causal_reading reading_of(struct watch watch, const struct moment *start,
					const struct moment *end)
{
	watch.board = &board;
	memcpy(board.points[0].name, "request", sizeof "request");
	board.points[0].named = board.points[0].is_latency = true;
	AUTO_CAUSAL_PROFILE struct causal_profile profile = { 0 };
	int64_t duration = end->real_ns - start->real_ns - (end->delay_ns - start->delay_ns);
	causal_profile_add_experiment(
		&profile, (struct causal_experiment){ .duration_ns = (double)duration });
	watch_add_readings(&watch, start, end, &profile);
	return profile.readings[0];
}

TEST(requests_count_for_their_virtual_time_within_the_experiment)
{
	struct moment start = { .real_ns = 1500, .delay_ns = 500 };
	enter(&start, 900);
	struct moment end = start;
	leave(&end, 1100);
	enter(&end, 1300);
	leave(&end, 1500);
	enter(&end, 1900);
	end.real_ns = 3000;
	end.delay_ns = 1000;
	struct causal_reading reading = reading_of((struct watch){ 0 }, &start, &end);
	CU_ASSERT_DOUBLE_EQUAL(reading.in_flight, (100 + 200 + 100) / 1000.0, 1e-9);
	CU_ASSERT_EQUAL(reading.arrivals, 2);
	CU_ASSERT_EQUAL(reading.visits, 2);
}

/* Requests were in flight for half of 2,000 ns, and all 500 ns of delay fell within them. */
TEST(requests_of_coz_are_polled_and_lose_the_delay_that_fell_within_them)
{
	board.points[0].polled = true;
	struct moment start = { 0 }, end = { .real_ns = 2000, .delay_ns = 500 };
	end.points[0].delay_in_flight_ns = 500;
	struct watch watch = { .in_flight_sums = { 5 }, .looks = 10 };
	CU_ASSERT_DOUBLE_EQUAL(reading_of(watch, &start, &end).in_flight, 500 / 1500.0, 1e-9);
	board.points[0].polled = false;
}
