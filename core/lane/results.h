/* The host calls of summarize, and the files that their results become. */
#ifndef CORE_LANE_RESULTS_H
#define CORE_LANE_RESULTS_H

#include "core/lane/job.h"

struct results *results_new(void) NEVER_NULL;
void results_add_calls(profrun_job *calls);
/* Writes the profiles and the summary, and tells the runner the metrics. */
void results_store(struct job *job);

#endif
