/* Executions of the workload as it is, each between prepare and reset, and added to the record. */
#ifndef CORE_RUN_PLAIN_H
#define CORE_RUN_PLAIN_H

#include "core/run/trial.h"

enum plain_kind {
	PLAIN_WARMUP,
	PLAIN_TIMED,
	PLAIN_MEMORY, /* untimed, for tree_memory_bytes */
};

void plain_run(struct trial *trial, enum plain_kind kind);
/* After the last timed execution: one more for memory, if that is needed. */
void plain_finish(struct trial *trial);

#endif
