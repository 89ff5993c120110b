/* Waits for time to pass and for visits, and turns two moments into readings. */
#ifndef PLUGINS_CAUSAL_HELPER_WATCH_H
#define PLUGINS_CAUSAL_HELPER_WATCH_H

#include "lib/stats/random.h"
#include "lib/supervise/load_window.h"
#include "lib/supervise/supervise.h"
#include "plugins/causal/board.h"
#include "plugins/causal/profile.h"

struct watch {
	struct board *board;
	struct supervised *child;
	struct random *random;
	const struct load_window *load;
	/* Of each point that coz.h counts: the sum of the numbers in flight that were seen. */
	double in_flight_sums[BOARD_POINTS], looks;
};

/* Both give false once the workload, or its load, has ended. */
bool watch_for(struct watch *watch, int64_t ns);
/* The moment of the next visit to `point` that also brings it to `least_visits`. */
bool watch_visit(struct watch *watch, uint32_t point, uint64_t least_visits, struct moment *moment);

void watch_restart_looks(struct watch *watch);
/* The name as a profile has it, to be freed. */
char *watch_point_name(const struct watch *watch, size_t point);
/* Adds what each point saw to the profile's latest experiment. */
void watch_add_readings(const struct watch *watch, const struct moment *start,
			const struct moment *end, struct causal_profile *profile);

#endif
