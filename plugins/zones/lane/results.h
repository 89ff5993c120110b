/* Hands an analysis' findings to the core. */
#ifndef PLUGINS_ZONES_LANE_RESULTS_H
#define PLUGINS_ZONES_LANE_RESULTS_H

#include <profrun/lane.h>

#include "plugins/zones/read/read.h"

/* The core takes 10,000 metrics, with names of 100 bytes. */
enum { METRIC_BUDGET = 9000, METRIC_NAME_BYTES = 80 };

struct results {
	profrun_job *job;
	const struct findings *findings;
	const struct trace_state *trace;
};

/* Whether that name's figures lack instances that they should have. */
bool results_are_partial(const struct results *results, const struct found_name *name);
bool results_are_empty(const struct findings *findings);
/* Gives how many names were left without metrics. */
size_t results_write_figures(const struct results *results);
void results_write_profile(const struct results *results);
/* With the table of the slowest instances, whose times are on its axis. */
void results_write_timeline(const struct results *results);
void results_write_caveats(const struct results *results, size_t names_without_metrics);

#endif
