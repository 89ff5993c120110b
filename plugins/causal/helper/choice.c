#include "plugins/causal/helper/choice.h"

#include <math.h>

#include "plugins/causal/estimate.h"

#define RANKED_SPEEDUP 0.5
#define LEAST_SAMPLES 4
#define LEAST_SHARE 0.005
enum { LONGEST_STREAK = 3 }; /* of experiments between baselines */
enum { FIRST_PLACEBO = 5, PLACEBO_EVERY = 16 }; /* in experiments */

static const double speedups[] = { RANKED_SPEEDUP, 0.1, 0.25, 0.75, 1 };

static bool is_candidate(const struct causal_location *location, const struct choice_rules *rules,
			 double all_samples)
{
	if (rules->line)
		return location->samples > 0 && causal_name_matches(location->name, rules->line);
	return location->samples >= LEAST_SAMPLES && location->samples >= LEAST_SHARE * all_samples;
}

/* The streak's length varies, so that baselines do not keep step with the program's phases. */
static bool baseline_is_due(const struct causal_profile *profile, struct random *random)
{
	size_t count = profile->experiment_count, streak = 0;
	while (streak < count && profile->experiments[count - 1 - streak].speedup > 0)
		streak++;
	return streak == count || streak >= LONGEST_STREAK - (random_unit(random) < 0.25);
}

static bool placebo_is_due(const struct causal_profile *profile)
{
	size_t given = 0;
	for (size_t i = 0; i < profile->experiment_count; i++)
		given += profile->experiments[i].is_placebo;
	return profile->experiment_count >= FIRST_PLACEBO + given * PLACEBO_EVERY;
}

/* Baselines serve every line. Coz's viewer wants some filed under each, so they take turns. */
static size_t location_for_baseline(const struct causal_profile *profile, size_t otherwise)
{
	enum { TRIED = 1, PER_BASELINE = 2 };
	AUTO_FREE size_t *marks = xcalloc(profile->location_count, sizeof *marks);
	for (size_t i = 0; i < profile->experiment_count; i++) {
		const struct causal_experiment *experiment = &profile->experiments[i];
		if (experiment->speedup == 0)
			marks[experiment->location] += PER_BASELINE;
		else if (!experiment->is_placebo)
			marks[experiment->location] |= TRIED;
	}
	size_t best = CAUSAL_NONE;
	for (size_t i = 0; i < profile->location_count; i++)
		if (marks[i] & TRIED && (best == CAUSAL_NONE || marks[i] < marks[best]))
			best = i;
	return best == CAUSAL_NONE ? otherwise : best;
}

/* By how much one more experiment would narrow the interval, times how much that matters. The
 * ranking needs every line at one speed-up; only lines with many samples earn a whole curve. */
static double worth(struct causal_cell cell, double share, bool is_ranked)
{
	double done = (double)cell.experiments;
	double narrowing = 1 / sqrt(done + 0.3) - 1 / sqrt(done + 1.3);
	double noise = cell.noise > 0 ? fmin(fmax(cell.noise, 0.7), 1.5) : 1;
	return narrowing * noise * (is_ranked ? sqrt(share) : share * 0.8);
}

struct choice causal_choose(const struct causal_profile *profile, const struct choice_rules *rules,
			    struct random *random)
{
	AUTO_CAUSAL_ESTIMATE struct causal_estimate estimate = { 0 };
	if (rules->point != CAUSAL_NONE)
		causal_estimate(&estimate, profile, rules->point);
	double all_samples = causal_profile_samples(profile), best_worth = 0;
	struct choice best = { CAUSAL_NONE };
	size_t hottest = CAUSAL_NONE;
	for (size_t i = 0; i < profile->location_count; i++) {
		const struct causal_location *location = &profile->locations[i];
		if (!is_candidate(location, rules, all_samples) ||
		    (rules->active && !rules->active[i]))
			continue;
		if (hottest == CAUSAL_NONE ||
		    location->samples > profile->locations[hottest].samples)
			hottest = i;
		for (size_t level = 0; level < (rules->speedup > 0 ? 1 : COUNT_OF(speedups));
		     level++) {
			double speedup = rules->speedup > 0 ? rules->speedup : speedups[level];
			double value = worth(causal_estimate_near(&estimate, i, speedup, 0),
					     location->samples / all_samples, level == 0) *
				       (1 + 0.3 * random_unit(random));
			if (value > best_worth) {
				best_worth = value;
				best = (struct choice){ i, speedup };
			}
		}
	}
	if (best.location != CAUSAL_NONE && baseline_is_due(profile, random))
		return (struct choice){ location_for_baseline(profile, best.location), 0 };
	if (hottest != CAUSAL_NONE && placebo_is_due(profile))
		return (struct choice){ hottest, RANKED_SPEEDUP, .is_placebo = true };
	return best;
}
