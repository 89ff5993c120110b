#include <stdlib.h>

#include "lib/timeline/events.h"
#include "tests/unit/unit.h"

enum { BUDGET = 4096, COUNT = 200000, PARTS = 10, PERIOD_NS = 1000 };

static void add(struct timeline_events *events, enum timeline_kind kind, int64_t time_ns,
		int64_t duration_ns, uint32_t name)
{
	timeline_events_add(events, kind,
			    (struct timeline_event){ time_ns, { duration_ns }, .name = name });
	if (events->kept > BUDGET)
		CU_FAIL_FATAL("the budget was exceeded");
}

/* Each tenth of the time has a tenth of the events, give or take a third. */
static void assert_even(const struct timeline_event_list *list)
{
	size_t counts[PARTS] = { 0 };
	for (size_t i = 0; i < list->count; i++)
		counts[list->items[i].time_ns / (COUNT / PARTS * PERIOD_NS)]++;
	CU_ASSERT(list->count >= BUDGET / 8);
	for (size_t i = 0; i < PARTS; i++)
		CU_ASSERT(counts[i] * PARTS > list->count * 2 / 3 &&
			  counts[i] * PARTS < list->count * 4 / 3);
}

TEST(within_the_budget_nothing_is_lost_and_parents_come_first)
{
	struct timeline_events events = { .budget = BUDGET };
	for (int64_t i = BUDGET / 2; i--;) {
		add(&events, TIMELINE_SPAN, 10 * i, 0, 1);
		add(&events, TIMELINE_SPAN, 10 * i, 10, 0);
	}
	timeline_events_finish(&events);
	CU_ASSERT(timeline_events_nest(&events) == 0 && events.kept == BUDGET);
	CU_ASSERT(timeline_events_whole_from_ns(&events) == 0);
	const struct timeline_event *spans = events.lists[TIMELINE_SPAN].items;
	for (size_t i = 0; i < BUDGET; i++)
		CU_ASSERT(spans[i].time_ns == (int64_t)(i / 2 * 10) && spans[i].name == i % 2);
	timeline_events_free(&events);
}

TEST(the_longest_spans_stay_with_their_parents_and_the_rest_is_even)
{
	enum { REQUEST, PARSE, SLOW_EVERY = 2000 };
	struct timeline_events events = { .budget = BUDGET };
	for (int64_t i = 0; i < COUNT; i++) {
		int64_t length = i % SLOW_EVERY == 7 ? 401 : 400;
		add(&events, TIMELINE_SPAN, i * PERIOD_NS + 50, 200, PARSE);
		add(&events, TIMELINE_SPAN, i * PERIOD_NS, length, REQUEST);
	}
	timeline_events_finish(&events);
	const struct timeline_event_list *spans = &events.lists[TIMELINE_SPAN];
	size_t slow = 0, children = 0;
	for (const struct timeline_event *span = spans->items; span < spans->items + spans->count;
	     span++) {
		slow += span->duration_ns == 401;
		children += span->name == PARSE;
		if (span->name == PARSE)
			CU_ASSERT(span > spans->items && span[-1].time_ns == span->time_ns - 50);
	}
	CU_ASSERT(slow == COUNT / SLOW_EVERY && children > 0);
	CU_ASSERT(timeline_events_whole_from_ns(&events) == 401);
	assert_even(spans);
	timeline_events_free(&events);
}

TEST(samples_keep_their_total_and_their_shares_despite_a_rhythm)
{
	struct timeline_events events = { .budget = BUDGET };
	for (int64_t i = 0; i < COUNT; i++)
		timeline_events_add(&events, TIMELINE_SAMPLE,
				    (struct timeline_event){
					    i * PERIOD_NS, { PERIOD_NS }, .stack = i % 4 == 0 });
	timeline_events_finish(&events);
	const struct timeline_event_list *samples = &events.lists[TIMELINE_SAMPLE];
	int64_t weights[2] = { 0 }, total = (int64_t)COUNT * PERIOD_NS;
	for (size_t i = 0; i < samples->count; i++)
		weights[samples->items[i].stack] += samples->items[i].duration_ns;
	CU_ASSERT(weights[0] + weights[1] == total);
	CU_ASSERT(llabs(weights[1] - total / 4) < total / 25);
	assert_even(samples);
	timeline_events_free(&events);
}

TEST(a_counter_keeps_its_peak_its_trough_and_its_last_value)
{
	struct timeline_events events = { .budget = BUDGET };
	for (int64_t i = 0; i < COUNT; i++) {
		double value = i == 777 ? 1e9 : i == 99999 ? -5 : (double)(i % 7);
		timeline_events_add(&events, TIMELINE_COUNTER,
				    (struct timeline_event){ i * PERIOD_NS, .value = value });
	}
	timeline_events_finish(&events);
	const struct timeline_event_list *values = &events.lists[TIMELINE_COUNTER];
	size_t extremes = 0;
	for (size_t i = 0; i < values->count; i++)
		extremes += values->items[i].value == 1e9 || values->items[i].value == -5;
	CU_ASSERT(extremes == 2);
	CU_ASSERT(values->items[values->count - 1].time_ns == (int64_t)(COUNT - 1) * PERIOD_NS);
	assert_even(values);
	timeline_events_free(&events);
}

TEST(a_rare_instant_and_a_rare_kind_outlast_the_common_ones)
{
	struct timeline_events events = { .budget = BUDGET };
	for (int64_t i = 0; i < COUNT; i++) {
		add(&events, TIMELINE_INSTANT, i * PERIOD_NS, 0, i == 4321);
		if (i < 100)
			add(&events, TIMELINE_WAKE, i, 1, 0);
	}
	timeline_events_finish(&events);
	const struct timeline_event_list *instants = &events.lists[TIMELINE_INSTANT];
	size_t rare = 0;
	for (size_t i = 0; i < instants->count; i++)
		rare += instants->items[i].name;
	CU_ASSERT(rare == 1 && events.lists[TIMELINE_WAKE].count == 100);
	assert_even(instants);
	timeline_events_free(&events);
}

TEST(events_that_no_grid_tells_apart_still_fit_the_budget)
{
	struct timeline_events events = { .budget = BUDGET };
	for (uint32_t i = 0; i < 5 * BUDGET; i++) {
		add(&events, TIMELINE_SPAN, 1, 1000, 0);
		add(&events, TIMELINE_INSTANT, 1, 0, i);
	}
	CU_ASSERT(events.added == UINT64_C(10) * BUDGET);
	timeline_events_free(&events);
}

TEST(only_a_span_that_outlasts_its_parent_is_removed)
{
	struct timeline_events events = { .budget = BUDGET };
	add(&events, TIMELINE_SPAN, 0, 10, 0);
	add(&events, TIMELINE_SPAN, 5, 5, 0);
	add(&events, TIMELINE_SPAN, 8, 3, 1);
	add(&events, TIMELINE_SPAN, 10, 5, 0);
	timeline_events_add(&events, TIMELINE_SPAN,
			    (struct timeline_event){ 12, { 9 }, .track = 1 });
	timeline_events_finish(&events);
	CU_ASSERT(timeline_events_nest(&events) == 1 && events.kept == 4);
	for (size_t i = 0; i < events.kept; i++)
		CU_ASSERT(events.lists[TIMELINE_SPAN].items[i].name == 0);
	timeline_events_free(&events);
}
