#ifndef CORE_RUN_CAPTURES_H
#define CORE_RUN_CAPTURES_H

#include "core/run/trial.h"

/* Runs a lane once on a trial, and gives the capture for its record, without `perturbation`. NULL
 * only if results cannot be stored. */
struct record_capture *captures_run(struct trial *trial, const struct lane_use *use);

#endif
