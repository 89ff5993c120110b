/* Decides when windows open and close, and writes a line for each: see plugins/wss/samples.h.
 *
 * Until the program leaves a mark, the whole run is taken as one pass through the region. */
#ifndef PLUGINS_WSS_SAMPLER_SCHEDULE_H
#define PLUGINS_WSS_SAMPLER_SCHEDULE_H

#include <stdio.h>

#include "plugins/wss/sampler/meter.h"

#define SCHEDULE_NEVER INT64_MAX

struct schedule {
	FILE *output;
	struct meter meter;
	int64_t window_ns; /* 0 makes each pass one window */
	double budget; /* the share of the workload's time that windows may cost */
	double ns_per_page; /* what touching a page again after a clear costs the workload */
	bool must_poll; /* nothing tells when a process is about to end */

	bool has_started, opened_with_pass;
	int64_t started_ns, opened_ns, next_open_ns, next_poll_ns;
	int64_t pass_began_ns, region_ns;
	int64_t open_marks, passes, stray_ends;
};

void schedule_start(struct schedule *schedule);
/* When schedule_advance next has something to do, on the monotonic clock. */
int64_t schedule_deadline(const struct schedule *schedule);
void schedule_advance(struct schedule *schedule);
/* Marks nest, and the region lasts while any is open. */
void schedule_begin_region(struct schedule *schedule);
void schedule_end_region(struct schedule *schedule);
void schedule_finish(struct schedule *schedule);

#endif
