/* Keeps a plain execution's figures true of all the workload's processes.
 *
 * wait4 gives the largest process, and nothing of children whose parent ignores SIGCHLD. The rest
 * takes a survey of the running processes (core/process/survey.h). The last warm-up is surveyed in
 * full. Without one, the first timed execution gets a few glances, and memory waits for an
 * execution of its own. */
#ifndef CORE_RUN_WHOLE_TREE_H
#define CORE_RUN_WHOLE_TREE_H

#include "core/run/attempt.h"

/* Completes the attempt's entry, and corrects earlier ones by what this attempt shows. */
void whole_tree_note(struct trial *trial, struct attempt *attempt);
/* A verdict needs pairs, so a gate on tree_memory_bytes costs an execution in every round. */
bool whole_tree_is_gated(const struct trial *trial);
/* After the timed executions. Drops what is not like them, and says if one more should be watched.
 */
bool whole_tree_needs_execution(struct trial *trial);
/* Once the record has its metrics. */
void whole_tree_add_caveats(struct trial *trial);
void whole_tree_drop_unlike(struct trial *trial, struct execution_list *watched);

#endif
