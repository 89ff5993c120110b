/* The functions behind profrun_job, in a file for each group. Each fills in its own members. */
#ifndef CORE_LANE_HOST_CALLS_H
#define CORE_LANE_HOST_CALLS_H

#include "core/lane/job.h"

void common_add_calls(profrun_job *calls);
void plan_add_calls(profrun_job *calls);
void wrap_add_calls(profrun_job *calls);
void program_add_calls(profrun_job *calls);
void result_add_calls(profrun_job *calls);
void timeline_add_calls(profrun_job *calls);

/* Checks and completes the command, once wrapArgv has returned. */
void wrap_finish(struct job *job);

#endif
