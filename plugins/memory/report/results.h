/* What the lane hands to the core: metrics, tables, series, a timeline, profiles and caveats.
 *
 * A figure is given only if the trace supports it. What decides that is in trust.c, and each figure
 * that is withheld or partial has a caveat in caveats.c that says why. */
#ifndef PLUGINS_MEMORY_REPORT_RESULTS_H
#define PLUGINS_MEMORY_REPORT_RESULTS_H

#include <profrun/lane.h>

#include "plugins/memory/report/report.h"
#include "plugins/memory/report/stack_builder.h"

struct results {
	profrun_job *job;
	const struct findings *findings;
	const struct report *report;
	struct stack_builder *stacks;
};

bool results_have_note(const struct findings *findings, const char *kind);
uint64_t results_lost_event_count(const struct findings *findings);
/* With events missing, a block may look live that was freed, so no peak and no leak is known. */
bool results_events_lost(const struct findings *findings);
/* Whether some program, or some of its calls, went unseen. */
bool results_are_partial(const struct findings *findings);
/* Both are false for JSON Lines in which no event has that key. */
bool results_have_sizes(const struct findings *findings);
bool results_have_times(const struct findings *findings);
/* How many of heap_columns, from the first, the trace can tell. */
size_t results_known_columns(const struct findings *findings);
bool results_know_lost_blocks(const struct findings *findings);
bool results_know_resident_set(const struct findings *findings);
/* The flags of profrun_better that go with a count: EXACT, PARTIAL or neither. */
uint32_t results_count_flags(profrun_job *job, const struct findings *findings);
/* For one of heap_columns. */
uint32_t results_better(profrun_job *job, const struct findings *findings, size_t column);

void results_write_metrics(const struct results *results);
/* For the estimate of one of heap_columns, from a sampled trace. */
void results_write_interval(profrun_job *job, const struct findings *findings, size_t column,
			    double value);
void results_write_tables(const struct results *results);
void results_write_curves(const struct results *results);
void results_write_profiles(const struct results *results);
void results_write_lost(const struct results *results);
void results_write_resident(const struct results *results);
void results_write_growth(const struct results *results);
/* Call it last: its last caveat is the reason for any state but PROFRUN_OK. */
enum profrun_state results_judge(profrun_job *job, const struct findings *findings);

extern const char *const resident_kind_names[RESIDENT_KINDS];
/* The highest snapshot's, with what the kernel saw beyond it as unexplained. */
struct resident_point results_resident_peak(const struct findings *findings);

static inline const char *heap_class_name(enum heap_class class)
{
	return class == CLASS_MARKED ? "marked" : "malloc";
}

#endif
