/* What the lane hands to the core: metrics, tables, a series, profiles and caveats. */
#ifndef PLUGINS_MEMORY_REPORT_RESULTS_H
#define PLUGINS_MEMORY_REPORT_RESULTS_H

#include <profrun/lane.h>

#include "plugins/memory/report/report.h"

/* With events missing, a block may look live that was freed, so no peak and no leak is known. */
bool results_events_lost(const struct findings *findings);
/* How many of heap_columns, from the first, the trace can tell. */
size_t results_known_columns(const struct findings *findings);
/* The flags of profrun_better that go with a count, and with a peak: EXACT, PARTIAL or neither. */
uint32_t results_count_flags(profrun_job *job, const struct findings *findings);
uint32_t results_peak_flags(profrun_job *job, const struct findings *findings);
/* For one of heap_columns. */
uint32_t results_better(profrun_job *job, const struct findings *findings, size_t column);
/* False for JSON Lines in which no event has a time. */
bool results_have_times(const struct findings *findings);

void results_write_metrics(profrun_job *job, const struct report *report);
void results_write_tables(profrun_job *job, const struct report *report);
void results_write_series(profrun_job *job, const struct findings *findings);
void results_write_profiles(profrun_job *job, const struct findings *findings);
/* Call it last: its last caveat is the reason for any state but PROFRUN_OK. */
enum profrun_state results_judge(profrun_job *job, const struct findings *findings);

#endif
