/* -j: untimed lanes run in forked copies of the runner, each with a keeper of its own. */
#ifndef CORE_RUN_SIDE_BY_SIDE_H
#define CORE_RUN_SIDE_BY_SIDE_H

#include "core/run/group.h"

/* Runs a batch of workloads from session->position: first, one at a time, all that depends on
 * timing; then their untimed lanes together. */
void side_by_side_run_batch(struct session *session);

#endif
