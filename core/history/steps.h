/* Finds where a series of figures, one from each run, changed its level. docs/methods.md gives the
 * statistics. */
#ifndef CORE_HISTORY_STEPS_H
#define CORE_HISTORY_STEPS_H

#include <stdbool.h>
#include <stddef.h>

struct level_step {
	size_t at; /* the first value of the new level, most likely */
	size_t earliest, latest; /* where else it may be */
	double before, after; /* the two levels */
	bool gradual; /* a slope from `earliest` to `latest` fits better than a step */
};

struct level_steps {
	struct level_step *items; /* in order; the caller frees them */
	size_t count;
};

struct steps_request {
	const double *values; /* none is NaN or negative */
	size_t count;
	bool exact; /* they have no noise */
	double threshold; /* the least change that counts, as a fraction */
	double error_rate; /* the chance of any step in a series that has none */
};

struct level_steps steps_find(const struct steps_request *request);

#endif
