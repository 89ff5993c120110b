/* Turns a capture into results. Counts of samples are totals; every time, and every count of the
 * sampled event, is the mean of one execution, so that runs with different repeats compare. */
#ifndef PLUGINS_PERF_LANE_SUMMARY_H
#define PLUGINS_PERF_LANE_SUMMARY_H

#include <profrun/lane.h>

#include "lib/perfevent/names.h"
#include "plugins/perf/lane/threads.h"

struct summary {
	profrun_job *job;
	const struct capture *capture;
	struct event event;
	struct profrun_column value; /* what a sample's weight is: cpu_ns, page_faults, ... */
	double executions;
	int64_t samples, weight; /* of all executions */
	bool has_switches;
	bool has_uneven_weights; /* so that counts of samples would rank the stacks wrongly */
};

void summary_start(struct summary *summary, profrun_job *job, const struct capture *capture);
/* Metrics and caveats. False if there is no sample. */
bool summary_write_totals(const struct summary *summary);
/* The profile, the timeline, and the tables of functions and lines. */
void summary_write_stacks(const struct summary *summary, const struct threads *threads);
/* The tables of threads and of processes. */
void summary_write_threads(const struct summary *summary, struct threads *threads);

#endif
