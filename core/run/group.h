/* A workload's variants, which run together so that they meet the same host:
 *
 *     group_begin      each variant's setup
 *     group_run_timed  warm-ups and timed executions, in rounds   (rounds.c)
 *                      and then other layouts, if need be         (layout_rounds.c)
 *     group_run_lane   one lane on every variant                  (lane_rounds.c)
 *     group_finish     each variant's cleanup, then the records */
#ifndef CORE_RUN_GROUP_H
#define CORE_RUN_GROUP_H

#include "core/compare/stopping.h"
#include "core/run/trial.h"
#include "lib/base/clock.h"
#include "lib/stats/random.h"

#define DEFAULT_MAX_TIME_NS (30 * NS_PER_S)

struct group {
	struct session *session;
	const struct workload_spec *spec;
	struct trial *trials; /* the baseline first */
	size_t position, count; /* in the session's catalog */
};

struct group *group_begin(struct session *session, size_t position) NEVER_NULL;
void group_run_timed(struct group *group);
void group_run_lane(struct group *group, size_t lane); /* by its place in spec->lanes */
void group_finish(struct group *group); /* frees it */
bool group_was_interrupted(const struct group *group);

/* From the run's seed, the workload's place in the catalog and the stage alone, so that selecting,
 * sharding, resuming and the length of other stages do not change an order. */
struct random group_random(const struct group *group, size_t stage);
/* This workload's equal part of the whole catalog's chance of a false alarm. */
double group_error_rate(const struct group *group);
/* The baseline with each other trial, as their records now stand. */
struct pairings group_pairings(const struct group *group);

#endif
