/* From experiments to gains with 95% intervals.
 *
 * An experiment is compared with the baselines just before and after it, so that drift cancels.
 * The gain is the time saved over the time that the work would have taken. For a line that is
 * active only in some phases, that time is how long the whole run takes, on average, to spend as
 * much on the line. A cell has few experiments, so its variance borrows from that of all cells. */
#ifndef PLUGINS_CAUSAL_ESTIMATE_H
#define PLUGINS_CAUSAL_ESTIMATE_H

#include "plugins/causal/profile.h"

/* One location at one speed-up. What cannot be told is NaN. */
struct causal_cell {
	size_t location, experiments;
	double speedup;
	double gain, low, high;
	double noise; /* of one experiment, relative to that of all cells */
};

/* An experiment on what some limit affects the most. `size` is 0 if none is. */
struct causal_doubt {
	const struct causal_experiment *experiment;
	double size;
};

/* Starts zeroed. */
struct causal_estimate {
	struct causal_cell *cells; /* by location, then by speed-up */
	size_t cell_count;
	size_t disturbed_count; /* experiments left out because others had the CPUs */
	double baseline_ns; /* between visits, or of a request */
	struct causal_cell placebo; /* the gain from pauses alone */
	/* CPU time that speed-ups clearly left undone for each visit, over the time between visits
	 */
	struct causal_doubt undone_work;
	/* The share of all samples in scope that a line had at times when no experiment ran */
	struct causal_doubt untried_phase;

	struct outcome *outcomes;
	size_t outcome_count;
	double plain_runtime_ns; /* of all runs, had there been no experiments in them */
	double baseline_in_flight, pooled_variance, pooled_freedom, allowance, queueing_limit;
};

void causal_estimate(struct causal_estimate *estimate, const struct causal_profile *profile,
		     size_t point);
/* From the experiments within `reach` of that speed-up, each scaled to it. */
struct causal_cell causal_estimate_near(const struct causal_estimate *estimate, size_t location,
					double speedup, double reach);
void causal_estimate_free(struct causal_estimate *estimate);
#define AUTO_CAUSAL_ESTIMATE CLEANUP(causal_estimate_free)

/* Student's t for a two-sided 95% interval. */
double causal_student(size_t freedom);

#endif
