/* Decides when windows open and close, and writes a line for each: see plugins/wss/samples.h.
 *
 * Until the program leaves a mark, the whole run is taken as one pass through the region. Nothing
 * is measured before schedule_start or after schedule_finish, which for a server bound its load. */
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

	bool has_started, has_finished, opened_with_pass;
	int64_t started_ns, opened_ns, next_open_ns, next_poll_ns;
	int64_t pass_began_ns, region_ns;
	int64_t most_resident; /* when it last grew by a quarter */
	int64_t open_marks, passes, stray_ends;
};

/* `clear` may be false for a program that has only just started. */
void schedule_start(struct schedule *schedule, bool clear);
/* When schedule_advance next has something to do, on the monotonic clock. */
int64_t schedule_deadline(const struct schedule *schedule);
void schedule_advance(struct schedule *schedule);
/* Marks nest, and the region lasts while any is open. */
void schedule_begin_region(struct schedule *schedule);
void schedule_end_region(struct schedule *schedule);
/* Reads a process that is about to give memory back, and says when it need next tell of that. */
struct wss_reply schedule_before_release(struct schedule *schedule, int task);
void schedule_finish(struct schedule *schedule);

#endif
