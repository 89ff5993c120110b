#include <math.h>

#include "core/compare/checkpoints.h"
#include "core/compare/movers.h"
#include "core/compare/verdict.h"
#include "lib/stats/random.h"
#include "tests/unit/unit.h"

#define SAMPLE(...) \
	((struct sample){ (double[]){ __VA_ARGS__ }, COUNT_OF(((double[]){ __VA_ARGS__ })) })

static const struct verdict_row timed = {
	.better = PROFRUN_LOWER, .gated = true, .paired = true, .threshold = 0.02, .share = 1
};

static struct verdict_row judge(struct verdict_row row, struct sample before, struct sample after)
{
	verdict_measure(&row, before, after);
	verdict_decide(&(struct verdict_rows){ &row, 1 }, VERDICT_ERROR_RATE);
	return row;
}

TEST(zeros_and_single_runs)
{
	struct sample zeros = SAMPLE(0, 0, 0, 0, 0, 0), some = SAMPLE(1, 2, 3, 4, 5, 6);
	struct verdict_row row = judge(timed, zeros, zeros);
	CU_ASSERT(row.verdict == VERDICT_SAME && row.ratio == 1 && row.low == 1 && row.high == 1);
	row = judge(timed, zeros, some);
	CU_ASSERT(row.verdict == VERDICT_WORSE && isinf(row.ratio));
	row = judge(timed, some, zeros);
	CU_ASSERT(row.verdict == VERDICT_BETTER && row.ratio == 0);
	row = judge(timed, SAMPLE(10), SAMPLE(30));
	CU_ASSERT(row.doubt == DOUBT_TOO_FEW_RUNS && fabs(row.ratio - 3) < 1e-12);
	CU_ASSERT_EQUAL(judge(timed, SAMPLE(-1, 2), SAMPLE(1, 2)).doubt, DOUBT_NEGATIVE);
	CU_ASSERT_EQUAL(judge(timed, SAMPLE(1, 2), SAMPLE(NAN, NAN)).doubt, DOUBT_NOT_MEASURED);

	struct verdict_row cpu_time = timed;
	cpu_time.resolution = 10;
	CU_ASSERT_EQUAL(judge(cpu_time, zeros, some).doubt, DOUBT_TOO_SMALL);
}

TEST(exact_counts_and_the_threshold)
{
	struct verdict_row count = timed;
	count.exact = true;
	CU_ASSERT_EQUAL(judge(count, SAMPLE(100), SAMPLE(102)).verdict, VERDICT_SAME);
	CU_ASSERT_EQUAL(judge(count, SAMPLE(100), SAMPLE(103)).verdict, VERDICT_WORSE);
	CU_ASSERT_EQUAL(judge(count, SAMPLE(1e6, 1e6 + 9), SAMPLE(2e6, 2e6)).verdict,
			VERDICT_WORSE);
	struct verdict_row row = judge(count, SAMPLE(100, 100), SAMPLE(150, 140));
	CU_ASSERT(row.varies && !row.exact && row.doubt == DOUBT_TOO_FEW_RUNS);
	count.threshold = 0;
	CU_ASSERT_EQUAL(judge(count, SAMPLE(1e9), SAMPLE(1e9 + 1)).verdict, VERDICT_WORSE);
	CU_ASSERT_EQUAL(judge(count, SAMPLE(1e9), SAMPLE(1e9)).verdict, VERDICT_SAME);
	count.better = PROFRUN_HIGHER;
	CU_ASSERT_EQUAL(judge(count, SAMPLE(100), SAMPLE(103)).verdict, VERDICT_BETTER);
	count.better = PROFRUN_NEUTRAL;
	CU_ASSERT_EQUAL(judge(count, SAMPLE(100), SAMPLE(103)).doubt, DOUBT_NO_DIRECTION);
}

/* Six pairs give p = 1/32 at best: enough for one gated row, and not for two. */
TEST(gated_rows_share_the_error_rate)
{
	struct sample before = SAMPLE(10, 10, 10, 10, 10, 10),
		      after = SAMPLE(11, 12, 13, 14, 15, 16);
	CU_ASSERT_EQUAL(judge(timed, before, after).verdict, VERDICT_WORSE);
	struct verdict_row rows[] = { timed, timed, timed };
	rows[2].gated = false;
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		verdict_measure(&rows[i], before, after);
	verdict_decide(&(struct verdict_rows){ rows, COUNT_OF(rows) }, VERDICT_ERROR_RATE);
	CU_ASSERT(rows[0].doubt == DOUBT_TOO_FEW_RUNS && rows[1].doubt == DOUBT_TOO_FEW_RUNS);
	CU_ASSERT_EQUAL(rows[2].verdict, VERDICT_WORSE);
}

TEST(the_looks_spend_the_whole_error_rate_and_no_more)
{
	double spent = 0;
	for (int64_t rounds = 1; rounds <= ROUND_LIMIT; rounds++) {
		CU_ASSERT_DOUBLE_EQUAL(spent + checkpoint_last_share(rounds), 1, 1e-12);
		spent += checkpoint_share(rounds);
	}
	CU_ASSERT(checkpoint_last_share(ROUND_LIMIT) >= 0.5);
}

enum { SIMULATED_ROUNDS = 150, TRIALS = 1000 };

/* A host whose speed creeps, wanders and jumps, with Pareto delays of infinite variance. Whichever
 * side runs second in a round finds a warm cache. */
static void simulate(struct random *random, double truth, double *before, double *after)
{
	double speed = 1, load = 1;
	for (size_t round = 0; round < SIMULATED_ROUNDS; round++) {
		size_t order[2];
		random_order(random, order, 2);
		for (size_t place = 0; place < 2; place++) {
			speed *= 1.001 + 0.02 * (random_unit(random) - 0.5);
			load = random_unit(random) < 0.04 ? 2.6 - load : load;
			double delay = 0.04 * pow(1 - random_unit(random), -1 / 1.5);
			double time = speed * load * (1 + delay) * (place ? 0.98 : 1);
			(order[place] ? after : before)[round] = order[place] ? time * truth : time;
		}
	}
}

struct tally {
	int verdicts[VERDICT_WORSE + 1], covered, stopped_early;
};

static struct tally run_trials(double truth, double threshold, uint64_t seed)
{
	struct random random = { seed };
	struct tally tally = { 0 };
	for (int trial = 0; trial < TRIALS; trial++) {
		double before[SIMULATED_ROUNDS], after[SIMULATED_ROUNDS];
		simulate(&random, truth, before, after);
		struct verdict_row look = timed, row = timed;
		look.threshold = threshold;
		for (size_t done = 1; done <= SIMULATED_ROUNDS && !row.verdict; done++) {
			look.share = done == SIMULATED_ROUNDS ? checkpoint_last_share((int64_t)done)
							      : checkpoint_share((int64_t)done);
			if (look.share > 0)
				row = judge(look, (struct sample){ before, done },
					    (struct sample){ after, done });
		}
		tally.verdicts[row.verdict]++;
		tally.covered += row.low <= truth && truth <= row.high;
		tally.stopped_early += row.baseline_runs < SIMULATED_ROUNDS;
	}
	printf("# truth %.2f, threshold %.2f: %d worse, %d better, %d same; %d covered, %d early\n",
	       truth, threshold, tally.verdicts[VERDICT_WORSE], tally.verdicts[VERDICT_BETTER],
	       tally.verdicts[VERDICT_SAME], tally.covered, tally.stopped_early);
	return tally;
}

/* With no threshold to hide behind, the test alone must keep the rate. */
TEST(false_alarms_stay_under_five_percent_with_early_stopping)
{
	const double thresholds[] = { 0, 0.02 };
	for (size_t i = 0; i < COUNT_OF(thresholds); i++) {
		struct tally tally = run_trials(1, thresholds[i], 1 + i);
		CU_ASSERT(tally.verdicts[VERDICT_WORSE] + tally.verdicts[VERDICT_BETTER] <=
			  TRIALS / 20);
		CU_ASSERT(tally.covered >= TRIALS - TRIALS / 20);
		CU_ASSERT(tally.stopped_early > 0);
	}
}

TEST(a_slowdown_is_found_early_and_its_interval_covers_it)
{
	struct tally tally = run_trials(1.05, 0.02, 3);
	CU_ASSERT(tally.verdicts[VERDICT_WORSE] >= TRIALS - TRIALS / 10);
	CU_ASSERT(tally.covered >= TRIALS - TRIALS / 20);
	CU_ASSERT(tally.stopped_early >= TRIALS / 2);
}

TEST(names_that_survive_a_rebuild)
{
	static const char *const cases[][2] = {
		{ "parse.isra.0", "parse" },
		{ "parse.part.3.constprop.1", "parse" },
		{ "f(int) [clone .cold]", "f(int)" },
		{ "app::run::h0123456789abcdef", "app::run" },
		{ "app::hash", "app::hash" },
		{ "libz.so.1+0x1f00", "libz.so.1" },
		{ "main.coldStart", "main.coldStart" },
		{ "main.part.Size", "main.part.Size" },
		{ "parse.cold", "parse" },
		{ "", "" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *name = movers_stable_name(cases[i][0]);
		ASSERT_TEXT(name, cases[i][1]);
	}
}
