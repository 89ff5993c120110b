/* Chooses the next experiment: the one expected to narrow an interval that matters the most. */
#ifndef PLUGINS_CAUSAL_HELPER_CHOICE_H
#define PLUGINS_CAUSAL_HELPER_CHOICE_H

#include "lib/stats/random.h"
#include "plugins/causal/profile.h"

struct choice {
	size_t location; /* CAUSAL_NONE while no location has enough samples */
	double speedup; /* 0 for a baseline */
	bool is_placebo;
};

struct choice_rules {
	const char *line; /* NULL for any */
	double speedup; /* 0 for any */
	size_t point; /* may be CAUSAL_NONE */
	const bool *active; /* for each location, whether it is running now; NULL if all are */
};

struct choice causal_choose(const struct causal_profile *profile, const struct choice_rules *rules,
			    struct random *random);

#endif
