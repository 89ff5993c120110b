/* A workload as run.json's catalog lists it. Nothing acts on its settings once they are stored:
 * they are only compared and copied, so they stay as the JSON that the catalog wrote. */
#ifndef CORE_RECORD_PLANNED_H
#define CORE_RECORD_PLANNED_H

#include "core/record/value.h"

struct planned_workload {
	int64_t index;
	char *label; /* with its parameters and variant */
	char *line; /* all of it, as one line of JSON */
};

void planned_workload_from_json(struct planned_workload *workload, struct json_object *json);
void planned_workload_clear(struct planned_workload *workload); /* accepts a zeroed one */
#define AUTO_PLANNED CLEANUP(planned_workload_clear)

/* Adds "KEY was OLD, and is now NEW" for each setting that differs. */
void planned_workload_changes(const struct planned_workload *before,
			      const struct planned_workload *now, struct strlist *changes);
/* The same for what must not change when a run is resumed: its shard, Slurm and --against. */
struct run_info;
void planned_run_changes(const struct run_info *before, const struct run_info *now,
			 struct strlist *changes);
/* A line "KEY VALUE" for each setting that can move a figure, as a budget or a threshold cannot. */
char *planned_workload_what_runs(const struct planned_workload *workload) NEVER_NULL;

#endif
