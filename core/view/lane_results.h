/* A lane's results as every view shows them. */
#ifndef CORE_VIEW_LANE_RESULTS_H
#define CORE_VIEW_LANE_RESULTS_H

#include "core/record/stored_run.h"
#include "lib/base/units.h"

/* The capture's summary. If the lane ran several times, each metric is the median of those runs. */
struct lane_summary *lane_results_read(const char *run_directory,
				       const struct record_capture *capture, struct error *error);
/* In place of a summary that cannot be read: the record's metrics, which have no units. */
struct lane_summary *lane_results_stand_in(const struct record_capture *capture) NEVER_NULL;
size_t lane_run_count(const struct record_capture *capture);

/* Each tells whether the lane chose to show it first, or else lane.h promises that by default. */
bool headline_has_table(const struct lane_summary *summary, const struct summary_table *table);
bool headline_has_profile(const struct lane_summary *summary,
			  const struct summary_profile *profile);
/* The metrics likewise, in the lane's order. They end at a NULL, and the caller frees the array. */
const struct summary_metric **headline_metrics(const struct lane_summary *summary) NEVER_NULL;

/* "1.50 MiB", "at most 1.50 MiB" or "1.50 MiB (partial)". */
struct human metric_figure(const struct summary_metric *metric);
/* What follows a column's title: " (partial)", " (at most)" or "". */
const char *column_remark(bool partial, bool upper_bound) NEVER_NULL;

#endif
