/* Gains as the lane's metrics, tables and series. */
#ifndef PLUGINS_CAUSAL_RESULTS_H
#define PLUGINS_CAUSAL_RESULTS_H

#include "plugins/causal/estimate.h"
#include "profrun/lane.h"

/* The marks that were reached, which are known even where no experiment could be used. */
void causal_write_points(profrun_job *job, const struct causal_profile *profile, size_t measured);
void causal_write_results(profrun_job *job, const struct causal_profile *profile, size_t point,
			  const struct causal_estimate *estimate);

#endif
