/* Runs the experiments of one execution, and appends them to the profile. */
#ifndef PLUGINS_CAUSAL_HELPER_CONDUCTOR_H
#define PLUGINS_CAUSAL_HELPER_CONDUCTOR_H

#include "plugins/causal/helper/resolver.h"
#include "plugins/causal/helper/watch.h"

struct conductor {
	const struct settings *settings;
	struct board *board;
	struct resolver *resolver;
	struct causal_profile profile; /* the earlier executions too */
	FILE *log;
	struct supervised child;

	struct random random;
	struct watch watch;
	uint64_t counted[BOARD_LOCATIONS]; /* the board's samples that the profile has */
	int64_t unfinished_delay_ns;
};

/* Releases the child, and returns once it has ended and all is written. */
bool conductor_run(struct conductor *conductor, struct error *error);

#endif
