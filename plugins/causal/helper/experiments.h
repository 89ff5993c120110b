/* Runs the experiments of one execution, and appends them to the profile. */
#ifndef PLUGINS_CAUSAL_HELPER_EXPERIMENTS_H
#define PLUGINS_CAUSAL_HELPER_EXPERIMENTS_H

#include "plugins/causal/helper/resolver.h"
#include "plugins/causal/helper/watch.h"

struct execution {
	const struct settings *settings;
	struct board *board;
	struct resolver *resolver;
	struct causal_profile profile; /* the earlier executions too */
	FILE *log;
	struct supervised child;
	struct load_window load;

	struct random random;
	struct watch watch;
	uint64_t counted[BOARD_LOCATIONS]; /* the board's samples that the profile has */
	int64_t unfinished_delay_ns;
	double visits_before_load;
};

/* Releases the child, and returns once it or its load has ended and all is written. */
bool run_experiments(struct execution *execution, struct error *error);

#endif
