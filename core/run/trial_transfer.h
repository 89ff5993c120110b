/* Carries what a lane did to a trial from a forked runner back to its parent. */
#ifndef CORE_RUN_TRIAL_TRANSFER_H
#define CORE_RUN_TRIAL_TRANSFER_H

#include "core/run/trial.h"

/* In the child, before the lane runs. */
void trial_detach(struct trial *trial);
bool trial_export(const struct trial *trial, int fd);
/* False if what was exported is not whole. */
bool trial_import(struct trial *trial, int fd);

#endif
