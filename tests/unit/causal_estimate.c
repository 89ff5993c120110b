/* The choice of experiments and the statistics, against a simulated program. */
#include <math.h>

#include "plugins/causal/estimate.h"
#include "plugins/causal/helper/choice.h"
#include "tests/unit/unit.h"

#define SLICE_NS 1e8
#define ITEM_NS 1e6
#define PERIOD_NS 5e5

/* A producer and a consumer: the cost of each line for an item, and the last hardly runs. */
static const char *const names[] = { "a.c:1", "a.c:2", "a.c:3", "a.c:4" };
static const double costs[] = { 0.7, 0.6, 0.39, 0.01 };
#define ALL_COSTS 1.7

struct world {
	double noise, drift; /* of the machine's speed: in each slice, and over the whole run */
	double other_phase; /* the share of the run that none of the lines is active in */
	size_t disturbed_every;
	bool has_deep_queue; /* so that the consumer can run ahead of the producer */
	bool is_paced; /* by a clock, so that every pause passes for a gain */
	struct choice_rules rules;
	struct random random;
};

static double true_gain(size_t line, double speedup)
{
	return line == 0 ? 0 : fmin(costs[line] * speedup, 0.3);
}

static double normal(struct random *random)
{
	return sqrt(-2 * log(1 - random_unit(random))) * cos(2 * M_PI * random_unit(random));
}

static void run_slice(struct world *world, struct causal_profile *profile, struct choice choice,
		      double pace)
{
	size_t number = profile->experiment_count + 1;
	bool disturbed = world->disturbed_every && number % world->disturbed_every == 0;
	double plain = SLICE_NS * pace;
	double samples = plain * costs[choice.location] / PERIOD_NS;
	double gain = choice.is_placebo ? 0 : true_gain(choice.location, choice.speedup);
	double saved = costs[choice.location] * choice.speedup, undone = 0;
	if (world->has_deep_queue && gain > 0)
		undone = saved - gain;
	gain = world->is_paced ? saved : gain + undone;
	struct causal_experiment experiment = {
		.is_placebo = choice.is_placebo,
		.all_samples = plain * (ALL_COSTS - undone) / PERIOD_NS,
		.location = choice.location,
		.speedup = choice.speedup,
		.duration_ns = plain * (1 - gain) * (disturbed ? 1.7 : 1),
		.delay_ns = samples * PERIOD_NS * choice.speedup,
		.queued_ns = disturbed ? plain : 0,
		.samples = samples,
	};
	experiment.span_ns = experiment.duration_ns + experiment.delay_ns;
	causal_profile_add_experiment(profile, experiment);
	causal_profile_add_reading(profile, (struct causal_reading){ 0, SLICE_NS / ITEM_NS });
	profile->totals[CAUSAL_TIME] +=
		experiment.span_ns + plain * world->other_phase / (1 - world->other_phase);
	for (size_t i = 0; i < COUNT_OF(costs); i++)
		profile->locations[i].samples += plain * costs[i] / PERIOD_NS;
}

static void simulate(struct world *world, struct causal_profile *profile, size_t slices)
{
	profile->period_ns = PERIOD_NS;
	causal_profile_point(profile, "item", false);
	for (size_t i = 0; i < COUNT_OF(costs); i++) {
		causal_profile_location(profile, names[i]);
		profile->locations[i].samples = costs[i] * 100;
	}
	for (size_t i = 0; i < slices; i++)
		run_slice(world, profile, causal_choose(profile, &world->rules, &world->random),
			  1 + world->drift * (double)i / (double)slices +
				  world->noise * normal(&world->random));
}

struct score {
	double error, width, held;
};

static struct score score_of(struct world world, size_t runs)
{
	struct score score = { 0 };
	double cells = 0;
	for (size_t run = 0; run < runs; run++) {
		AUTO_CAUSAL_PROFILE struct causal_profile profile = { 0 };
		AUTO_CAUSAL_ESTIMATE struct causal_estimate estimate = { 0 };
		simulate(&world, &profile, 80);
		causal_estimate(&estimate, &profile, 0);
		for (size_t i = 0; i < estimate.cell_count; i++, cells++) {
			const struct causal_cell *cell = &estimate.cells[i];
			double truth =
				true_gain(cell->location, cell->speedup) * (1 - world.other_phase);
			score.error += fabs(cell->gain - truth);
			score.width += cell->high - cell->low;
			score.held += cell->low <= truth && truth <= cell->high;
		}
	}
	return (struct score){ score.error / cells, score.width / cells, score.held / cells };
}

TEST(students_t_agrees_with_the_tables)
{
	CU_ASSERT_TRUE(isnan(causal_student(0)));
	CU_ASSERT_DOUBLE_EQUAL(causal_student(2), 4.303, 0.001);
	CU_ASSERT_DOUBLE_EQUAL(causal_student(5), 2.571, 0.001);
	CU_ASSERT_DOUBLE_EQUAL(causal_student(30), 2.042, 0.001);
}

TEST(intervals_hold_the_truth_and_are_no_wider_than_that_needs)
{
	struct score score = score_of((struct world){ .noise = 0.05 }, 100);
	CU_ASSERT_TRUE(score.held > 0.93 && score.held < 0.99);
	CU_ASSERT_TRUE(score.width < 7 * score.error);
}

TEST(intervals_hold_when_all_experiments_are_of_one_cell)
{
	struct world world = { .noise = 0.1, .rules = { "a.c:3", 0.5 } };
	CU_ASSERT_TRUE(score_of(world, 300).held > 0.92);
}

TEST(drift_cancels)
{
	CU_ASSERT_TRUE(score_of((struct world){ .drift = 0.4 }, 3).error < 0.005);
}

TEST(a_gain_is_scaled_to_the_share_of_the_run_in_which_the_line_is_active)
{
	CU_ASSERT_TRUE(score_of((struct world){ .other_phase = 0.6 }, 1).error < 0.002);
}

TEST(disturbed_experiments_do_no_harm)
{
	CU_ASSERT_TRUE(score_of((struct world){ .disturbed_every = 5 }, 1).error < 0.002);
}

TEST(every_line_is_ranked_and_the_hot_ones_get_whole_curves)
{
	AUTO_CAUSAL_PROFILE struct causal_profile profile = { 0 };
	AUTO_CAUSAL_ESTIMATE struct causal_estimate estimate = { 0 };
	simulate(&(struct world){ .noise = 0.02 }, &profile, 80);
	causal_estimate(&estimate, &profile, 0);
	for (size_t line = 0; line < 3; line++) {
		CU_ASSERT_TRUE(causal_estimate_near(&estimate, line, 0.5, 0).experiments >= 4);
		CU_ASSERT_TRUE(causal_estimate_near(&estimate, line, 0.1, 0).experiments >= 2);
	}
	size_t cold = causal_estimate_near(&estimate, 3, 0.5, 1).experiments;
	CU_ASSERT_TRUE(cold >= 1 && cold <= 3);
}

TEST(a_cold_line_is_never_said_to_gain_more_than_it_takes)
{
	AUTO_CAUSAL_PROFILE struct causal_profile profile = { 0 };
	AUTO_CAUSAL_ESTIMATE struct causal_estimate estimate = { 0 };
	simulate(&(struct world){ .noise = 0.1, .rules = { "a.c:4", 0.5 } }, &profile, 20);
	causal_estimate(&estimate, &profile, 0);
	struct causal_cell cell = causal_estimate_near(&estimate, 3, 0.5, 0);
	CU_ASSERT_TRUE(cell.gain <= cell.high && cell.high < 0.01);

	/* A thread that waits for a CPU as long as it runs would save that waiting too. */
	AUTO_CAUSAL_ESTIMATE struct causal_estimate contended = { 0 };
	profile.totals[CAUSAL_RUNNING_NS] = profile.totals[CAUSAL_QUEUED_NS] = SLICE_NS;
	causal_estimate(&contended, &profile, 0);
	CU_ASSERT_DOUBLE_EQUAL(causal_estimate_near(&contended, 3, 0.5, 0).high, 2 * cell.high,
			       1e-9);
}

/* In how many of 100 runs each doubt arose. */
struct doubts {
	int paced, queue, phase;
};

static struct doubts doubts_of(struct world world)
{
	struct doubts doubts = { 0 };
	for (int run = 0; run < 100; run++) {
		AUTO_CAUSAL_PROFILE struct causal_profile profile = { 0 };
		AUTO_CAUSAL_ESTIMATE struct causal_estimate estimate = { 0 };
		simulate(&world, &profile, 80);
		causal_estimate(&estimate, &profile, 0);
		doubts.paced += estimate.placebo.low > 0.02;
		doubts.queue += estimate.undone_work.size > 0.1;
		doubts.phase += estimate.untried_phase.size > 0.1;
	}
	return doubts;
}

TEST(noise_alone_seldom_raises_a_doubt)
{
	struct doubts doubts = doubts_of((struct world){ .noise = 0.05 });
	CU_ASSERT_TRUE(doubts.paced + doubts.queue + doubts.phase <= 2);
}

TEST(placebos_expose_a_program_that_a_clock_paces)
{
	CU_ASSERT_EQUAL(doubts_of((struct world){ .noise = 0.05, .is_paced = true }).paced, 100);
}

TEST(work_left_undone_exposes_a_deep_queue)
{
	struct doubts doubts = doubts_of((struct world){ .noise = 0.02, .has_deep_queue = true });
	CU_ASSERT_TRUE(doubts.queue >= 90);
}

TEST(only_active_lines_are_chosen)
{
	AUTO_CAUSAL_PROFILE struct causal_profile profile = { 0 };
	static const bool active[] = { false, false, true, false };
	simulate(&(struct world){ .rules.active = active }, &profile, 20);
	for (size_t i = 0; i < profile.experiment_count; i++)
		CU_ASSERT_EQUAL(profile.experiments[i].location, 2);
}
