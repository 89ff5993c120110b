/* The step finder, on simulated series whose answer is known. */
#include "core/history/steps.h"

#include <math.h>

#include "lib/base/alloc.h"
#include "lib/stats/random.h"
#include "tests/unit/unit.h"

enum { LONGEST = 400 };

struct series {
	double values[LONGEST];
	size_t count;
	struct level_steps steps;
};

static void series_free(struct series *series)
{
	free(series->steps.items);
}
#define AUTO_SERIES CLEANUP(series_free)

/* `spikes` is the share of runs that met a busy host. */
static struct series noisy(uint64_t seed, size_t count, double noise, double spikes)
{
	struct random random = { seed };
	struct series series = { .count = count };
	for (size_t i = 0; i < count; i++) {
		double radius = sqrt(-2 * log(1 - random_unit(&random)));
		series.values[i] = exp(noise * radius * cos(2 * M_PI * random_unit(&random)));
		if (random_unit(&random) < spikes)
			series.values[i] *= 1.1 + random_unit(&random);
	}
	return series;
}

static void scale_from(struct series *series, size_t first, double ratio)
{
	for (size_t i = first; i < series->count; i++)
		series->values[i] *= ratio;
}

static size_t find(struct series *series, bool exact)
{
	series->steps = steps_find(
		&(struct steps_request){ series->values, series->count, exact, 0.02, 0.05 });
	return series->steps.count;
}

static bool holds(const struct level_step *step, size_t place)
{
	return step->earliest <= place && place <= step->latest;
}

TEST(noise_alone_stays_within_the_error_rate)
{
	static const size_t counts[] = { 6, 12, 40, 150 };
	enum { TRIALS = 500 };
	for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
		int alarms = 0;
		for (uint64_t seed = 0; seed < TRIALS; seed++) {
			AUTO_SERIES struct series series =
				noisy(seed, counts[i / 2], 0.05, i % 2 ? 0.05 : 0);
			alarms += find(&series, false) > 0;
		}
		printf("# %zu runs%s: %d false alarms in %d\n", counts[i / 2],
		       i % 2 ? " with spikes" : "", alarms, TRIALS);
		CU_ASSERT(alarms <= TRIALS * 0.05);
	}
}

TEST(a_step_of_5_percent_in_noise_of_2_with_spikes)
{
	enum { TRIALS = 500 };
	int found = 0;
	for (uint64_t seed = 0; seed < TRIALS; seed++) {
		AUTO_SERIES struct series series = noisy(seed, 60, 0.02, 0.05);
		size_t place = 15 + seed % 30;
		scale_from(&series, place, 1.05);
		found += find(&series, false) == 1 && holds(series.steps.items, place);
	}
	printf("# found and placed in %d of %d\n", found, TRIALS);
	CU_ASSERT(found >= TRIALS * 0.95);
}

TEST(a_regression_that_was_mended_and_one_of_the_last_three_runs)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		AUTO_SERIES struct series series = noisy(seed, LONGEST, 0.01, 0);
		scale_from(&series, 200, 1.2);
		scale_from(&series, 210, 1 / 1.2);
		scale_from(&series, LONGEST - 3, 1.3);
		CU_ASSERT_FATAL(find(&series, false) == 3);
		const struct level_step *steps = series.steps.items;
		CU_ASSERT(steps[0].at == 200 && steps[1].at == 210 && steps[2].at == LONGEST - 3);
		CU_ASSERT(fabs(steps[0].after / steps[0].before - 1.2) < 0.02 && !steps[0].gradual);
	}
}

TEST(two_steps_in_a_fortnight_are_no_drift)
{
	enum { TRIALS = 500 };
	int found = 0;
	for (uint64_t seed = 0; seed < TRIALS; seed++) {
		AUTO_SERIES struct series series = noisy(seed, 15, 0.025, 0);
		scale_from(&series, 6, 1.4);
		scale_from(&series, 11, 1.2);
		/* One of eight figures. */
		series.steps = steps_find(&(struct steps_request){ series.values, series.count,
								   false, 0.02, 0.05 / 8 });
		const struct level_step *steps = series.steps.items;
		found += series.steps.count == 2 && !steps[0].gradual && !steps[1].gradual &&
			 steps[0].at == 6 && steps[1].at == 11;
	}
	printf("# both steps in %d of %d\n", found, TRIALS);
	CU_ASSERT(found >= TRIALS * 0.6);
}

TEST(a_drift_is_seldom_told_as_a_step)
{
	int with_step = 0;
	for (uint64_t seed = 0; seed < 100; seed++) {
		AUTO_SERIES struct series series = noisy(seed, 100, 0.01, 0);
		for (size_t i = 1; i < series.count; i++)
			scale_from(&series, i, 1.002);
		CU_ASSERT(find(&series, false) > 0);
		bool gradual = true;
		for (size_t i = 0; i < series.steps.count; i++)
			gradual &= series.steps.items[i].gradual;
		with_step += !gradual;
	}
	printf("# a step in %d of 100 drifts\n", with_step);
	CU_ASSERT(with_step <= 10);
}

TEST(exact_counts_need_no_second_run)
{
	AUTO_SERIES struct series series = { { 0, 0, 100, 102, 102, 103, 200 }, 7 };
	CU_ASSERT_FATAL(find(&series, true) == 3);
	const struct level_step *steps = series.steps.items;
	CU_ASSERT(steps[0].at == 2 && steps[0].before == 0 && steps[0].after == 100);
	CU_ASSERT(steps[1].gradual && steps[1].earliest == 3 && steps[1].latest == 5);
	CU_ASSERT(steps[2].at == 6 && !steps[2].gradual);
}
