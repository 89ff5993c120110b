/* Tells the user which modules gave no names, or poor ones, and what to do about it. */
#ifndef CORE_LANE_MODULE_CAVEATS_H
#define CORE_LANE_MODULE_CAVEATS_H

#include "core/lane/job.h"

/* Once every frame has been named. `stripped` are the modules without symbols that matter. */
void module_caveats_record(struct job *job, const struct strlist *stripped);

#endif
