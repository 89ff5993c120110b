/* Runs a catalog into a run's folder. It prints nothing and judges nothing: the caller follows it
 * through events, and reads what it came to from the folder. One process may run many in turn.
 *
 * Calls flow one way, from the top of this list to the bottom:
 *
 *     run.c                    takes or resumes the folder, and goes through the workloads
 *     side_by_side.c           with -j, runs untimed lanes in forked copies of the runner
 *     rounds.c, lane_rounds.c  the order of a group's executions, and when there are enough
 *     layout_rounds.c          more rounds, with the code relinked, if a verdict needs them
 *     group.c                  the variants of one workload, which meet the same host
 *     plain.c, captures.c      an execution as it is, or under a lane, between its hooks
 *     attempt.c, server.c      one execution and its figures, with its load if it has one
 *     trial.c                  one variant, and the record that it fills in
 *     session.c                the folder, and the place in the catalog
 *
 * Timing comes only from executions that no lane wraps, and whose memory nobody samples. Records
 * are stored in the catalog's order, all of a group's or none, so a run that is killed anywhere can
 * be resumed. */
#ifndef CORE_RUN_RUN_H
#define CORE_RUN_RUN_H

#include "core/run/session.h"

/* A file in a variant's `kept` folder. It is there while all that `setup` made still stands. */
#define RUN_KEPT_SET_UP "set-up"

/* All but the catalog may stay zero. Everything is borrowed. */
struct run_request {
	const struct catalog *catalog;
	const char *output; /* NULL makes a folder under profrun-out/ */
	bool resume;
	bool has_seed;
	uint64_t seed;
	int jobs; /* how many untimed captures may run side by side */
	bool show_output;
	struct run_info info; /* for run.json: against, shard, slurm_shards and caveats */
	struct session_events events;
};

struct run_result {
	char *directory; /* as the user would type it; NULL if no folder was taken */
	enum run_status status;
};

/* STORE_OK once the folder tells what happened, be it failed workloads or an interrupt. Call
 * interrupt_catch first, for signals to end the run in good order. */
enum store_outcome run_execute(const struct run_request *request, struct run_result *result,
			       struct error *error);
void run_result_free(struct run_result *result);
#define AUTO_RUN_RESULT CLEANUP(run_result_free)

/* The same frame around other work, such as waiting for a cluster. `work` stores run.json. */
typedef enum store_outcome run_work(struct session *session, void *context, struct error *error);
enum store_outcome run_in_folder(const struct run_request *request, run_work *work, void *context,
				 struct run_result *result, struct error *error);
uint64_t run_seed(const struct run_request *request); /* its own, or a new one */

#endif
