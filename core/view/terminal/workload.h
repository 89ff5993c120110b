/* A record's own part of the terminal summary: all but its lanes. */
#ifndef CORE_VIEW_TERMINAL_WORKLOAD_H
#define CORE_VIEW_TERMINAL_WORKLOAD_H

#include "core/record/record.h"
#include "core/view/terminal/table.h"

void workload_print_heading(const struct screen *screen, const struct record *record);
void workload_print_failure(const struct screen *screen, const struct record *record);
/* The last `line_limit` lines of a failure's stderr, from failure_tail. */
void workload_print_tail(const struct screen *screen, const char *tail, size_t line_limit);
void workload_print_timing(const struct screen *screen, const struct record *record);
/* `more` says how to see those past `top`. */
void workload_print_benchmarks(const struct screen *screen, const struct record *record, size_t top,
			       const char *more);
/* Its line in the table of all workloads, which starts zeroed. */
void workload_add_to_overview(struct table *overview, const struct record *record);

#endif
