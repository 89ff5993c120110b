#include "core/compare/layouts.h"

#include <math.h>

#include "core/compare/checkpoints.h"
#include "core/compare/comparison.h"
#include "lib/stats/random.h"
#include "tests/unit/unit.h"

enum { TRIALS = 400, ROUNDS = 20 };

/* Standard deviations of a build's luck, and of one execution's noise. */
#define LUCK 0.025
#define NOISE 0.01

struct experiment {
	double truth, luck, threshold;
	int64_t layout_limit; /* where time runs out */
};

struct tally {
	int built[VERDICT_WORSE + 1], final[VERDICT_WORSE + 1];
	int withdrawn_worse, layouts;
};

static double scatter(struct random *random, double deviation)
{
	double radius = sqrt(-2 * log(1 - random_unit(random)));
	return exp(deviation * radius * cos(2 * M_PI * random_unit(random)));
}

static struct record *timed_build(struct random *random, double time, struct experiment experiment)
{
	struct record *record = record_new();
	record->name = xstrdup("w");
	record->status = RECORD_OK;
	record->threshold = experiment.threshold;
	time *= scatter(random, experiment.luck);
	for (int round = 0; round < ROUNDS; round++)
		execution_list_add(&record->executions)->wall_ns = time * scatter(random, NOISE);
	return record;
}

static void add_layout(struct record *record, double time, double share)
{
	struct record_layouts *layouts = record_ensure_layouts(record);
	struct number_list *values = number_list_map_ensure(&layouts->metrics, "wall_ns");
	*ARRAY_ADD(values->items, values->count) = time;
	layouts->error_share = share;
}

static void keep_wall(const struct comparison_row *row, void *context)
{
	if (row->gated) {
		struct comparison_row *kept = context;
		kept->verdict = row->verdict;
		kept->layouts = row->layouts;
	}
}

static struct comparison_row judge_at(struct pairing *pairing, double error_rate)
{
	struct comparison_row wall = { 0 };
	AUTO_COMPARISON struct comparison comparison = { .on_row = keep_wall, .context = &wall };
	comparison_add(&comparison, pairing, 1, error_rate);
	return wall;
}

static struct comparison_row judge(struct pairing *pairing)
{
	return judge_at(pairing, VERDICT_ERROR_RATE);
}

static void run_trial(struct random *random, struct experiment experiment, struct tally *tally)
{
	AUTO_RECORD struct record *before = timed_build(random, 1e9, experiment);
	AUTO_RECORD struct record *after = timed_build(random, 1e9 * experiment.truth, experiment);
	AUTO_PAIRING struct pairing pairing = pairing_of_variants(before, after, ".");
	struct pairings pairings = { &pairing, 1 };
	enum verdict built = judge(&pairing).verdict;
	bool goes_on = layouts_need(pairings, 0, VERDICT_ERROR_RATE) >= LAYOUTS_IF_QUICK;
	for (int64_t done = 1; goes_on && done <= experiment.layout_limit; done++) {
		double share = done == experiment.layout_limit ? checkpoint_last_share(done)
							       : checkpoint_share(done);
		double deviation = hypot(experiment.luck, NOISE);
		add_layout(before, 1e9 * scatter(random, deviation), share);
		add_layout(after, 1e9 * experiment.truth * scatter(random, deviation), share);
		goes_on = share == 0 || !layouts_have_verdicts(pairings, VERDICT_ERROR_RATE);
	}
	struct comparison_row row = judge(&pairing);
	tally->built[built]++;
	tally->final[row.verdict]++;
	tally->layouts += (int)row.layouts.count;
	tally->withdrawn_worse += built == VERDICT_WORSE && row.verdict != VERDICT_WORSE;
}

static struct tally run_trials(struct experiment experiment)
{
	struct random random = { 1 };
	struct tally tally = { 0 };
	for (int trial = 0; trial < TRIALS; trial++)
		run_trial(&random, experiment, &tally);
	printf("# truth %.2f, luck %.3f, threshold %.2f, %d layouts: worse %d -> %d, better %d -> "
	       "%d; %d layouts on average\n",
	       experiment.truth, experiment.luck, experiment.threshold,
	       (int)experiment.layout_limit, tally.built[VERDICT_WORSE], tally.final[VERDICT_WORSE],
	       tally.built[VERDICT_BETTER], tally.final[VERDICT_BETTER], tally.layouts / TRIALS);
	return tally;
}

TEST(inert_edits_fail_often_as_built_and_seldom_across_layouts)
{
	struct tally tally = run_trials((struct experiment){ 1, LUCK, 0.02, 120 });
	CU_ASSERT(tally.built[VERDICT_WORSE] >= TRIALS / 5);
	CU_ASSERT(tally.final[VERDICT_WORSE] + tally.final[VERDICT_BETTER] <= TRIALS / 40);
}

/* With no threshold to hide behind, the test alone must keep the rate. */
TEST(both_stages_together_keep_the_error_rate)
{
	const double lucks[] = { 0, LUCK };
	for (size_t i = 0; i < COUNT_OF(lucks); i++) {
		struct tally tally = run_trials((struct experiment){ 1, lucks[i], 0, 40 });
		CU_ASSERT(tally.final[VERDICT_WORSE] + tally.final[VERDICT_BETTER] <= TRIALS / 20);
	}
}

TEST(a_slowdown_is_found_though_luck_hides_it)
{
	struct tally tally = run_trials((struct experiment){ 1.05, LUCK, 0.02, 120 });
	CU_ASSERT(tally.built[VERDICT_WORSE] < TRIALS * 9 / 10);
	CU_ASSERT(tally.final[VERDICT_WORSE] >= TRIALS * 98 / 100);
}

TEST(a_program_with_little_luck_is_checked_in_the_fewest_layouts)
{
	struct tally tally = run_trials((struct experiment){ 1, 0.002, 0.02, 120 });
	CU_ASSERT_EQUAL(tally.final[VERDICT_SAME], TRIALS);
	CU_ASSERT_EQUAL(tally.layouts / TRIALS, FIRST_CHECKPOINT);
}

TEST(too_few_layouts_leave_a_slowdown_standing)
{
	const int64_t limits[] = { 3, 8 };
	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		struct tally tally = run_trials((struct experiment){ 1.05, LUCK, 0.02, limits[i] });
		CU_ASSERT_EQUAL(tally.withdrawn_worse, 0);
	}
}

/* One of ten workloads is 20% slower, and the host has spoilt one of its 12 pairs of layouts. */
TEST(layouts_that_show_the_slowdown_too_do_not_take_it_back)
{
	const struct experiment experiment = { .threshold = 0.02 };
	const double truths[] = { 1.2, 1 };
	for (size_t i = 0; i < COUNT_OF(truths); i++) {
		struct random random = { 1 };
		AUTO_RECORD struct record *before = timed_build(&random, 1e9, experiment);
		AUTO_RECORD struct record *after = timed_build(&random, 1.2e9, experiment);
		AUTO_PAIRING struct pairing pairing = pairing_of_variants(before, after, ".");
		for (int layout = 0; layout < 12; layout++) {
			add_layout(before, layout ? 1e9 : 2e9, 1);
			add_layout(after, 1e9 * truths[i] * scatter(&random, LUCK), 1);
		}
		struct comparison_row row = judge_at(&pairing, VERDICT_ERROR_RATE / 10);
		CU_ASSERT_EQUAL(row.verdict, truths[i] > 1 ? VERDICT_WORSE : VERDICT_INCONCLUSIVE);
		CU_ASSERT_EQUAL(row.layouts.settled, truths[i] == 1);
	}
}
