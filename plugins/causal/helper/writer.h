/* Writes Coz's tab-separated format. Its viewer ignores the keys that are added to it. */
#ifndef PLUGINS_CAUSAL_HELPER_WRITER_H
#define PLUGINS_CAUSAL_HELPER_WRITER_H

#include "plugins/causal/profile.h"

void writer_startup(FILE *file);
void writer_latest_experiment(FILE *file, const struct causal_profile *profile);
/* `aligned_point` may be NULL. */
void writer_runtime(FILE *file, const double *totals, int64_t period_ns, const char *aligned_point,
		    const char *debug_problem);
void writer_samples(FILE *file, const struct causal_location *location, uint64_t count);

#endif
