/* A lane that repeats a workload takes each execution for the same work. With no warm-up before
 * it, the first may do work that the others find done, and its figures would drown in theirs. */
#ifndef LIB_PERFEVENT_REPEATS_H
#define LIB_PERFEVENT_REPEATS_H

#include <profrun/lane.h>
#include <stdbool.h>

/* Takes the CPU time of the first execution and of all `count`. True, with a caveat, if only the
 * first should be used. */
bool repeats_skip_work(profrun_job *job, double first_ns, double all_ns, size_t count);

#endif
