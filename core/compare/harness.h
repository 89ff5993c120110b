/* A harness that chooses its own number of iterations fills a fixed time. Slower code then runs
 * less often, so the wall time stays and the lanes' totals fall: only its rows can judge it. */
#ifndef CORE_COMPARE_HARNESS_H
#define CORE_COMPARE_HARNESS_H

#include "core/record/record.h"

/* Google Benchmark puts this into the name of a benchmark whose count is set in its source. */
#define GOOGLE_FIXED_COUNT "/iterations:"

bool harness_is_self_timed(const struct record *baseline, const struct record *candidate);

#endif
