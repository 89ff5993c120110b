/* Carries what a lane did to a trial from a forked runner back to its parent. */
#ifndef CORE_RUN_TRIAL_TRANSFER_H
#define CORE_RUN_TRIAL_TRANSFER_H

#include "core/run/trial.h"

/* In the child, before the lane runs. */
void trial_detach(struct trial *trial);
json_object *trial_export(const struct trial *trial);
void trial_import(struct trial *trial, json_object *exported);

#endif
