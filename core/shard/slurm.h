/* Runs a catalog's shards as one Slurm job array, under RUN/shards/, and merges them into RUN. */
#ifndef CORE_SHARD_SLURM_H
#define CORE_SHARD_SLURM_H

#include "core/run/run.h"

struct slurm_plan {
	int64_t shard_count;
	struct strlist task_flags; /* for each task's profrun, besides its shard, seed and folder */
	struct strlist sbatch_flags;
	void (*progress)(size_t records, const char *activity);
};

/* Refuses flags with which the job could not be followed or cancelled. */
bool slurm_check(const struct slurm_plan *plan, struct error *error);
/* The sbatch command for all the shards, to be pasted. */
char *slurm_describe(const struct slurm_plan *plan, const char *run_directory, uint64_t seed)
	NEVER_NULL;
/* Runs the shards that have not finished, waits, merges, and stores run.json. After an interrupt it
 * cancels the array and merges what there is. */
enum store_outcome slurm_run(const struct slurm_plan *plan, const struct run_request *request,
			     struct run_result *result, struct error *error);

#endif
