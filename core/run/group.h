/* A workload's variants, which run together so that they meet the same host:
 *
 *     group_begin      each variant's setup
 *     group_run_timed  warm-ups and timed executions, in rounds   (rounds.c)
 *     group_run_lane   one lane on every variant                  (captures.c)
 *     group_finish     each variant's cleanup, then the records */
#ifndef CORE_RUN_GROUP_H
#define CORE_RUN_GROUP_H

#include "core/run/trial.h"
#include "lib/stats/random.h"

struct group {
	struct session *session;
	const struct workload_spec *spec;
	struct trial *trials; /* the baseline first */
	size_t count;
	/* From the run's seed and the workload's place in the catalog, so that selecting, sharding
	 * and resuming do not change the order. */
	struct random random;
};

struct group *group_begin(struct session *session, size_t position) NEVER_NULL;
void group_run_timed(struct group *group);
void group_run_lane(struct group *group, size_t lane); /* by its place in spec->lanes */
void group_finish(struct group *group); /* frees it */

#endif
