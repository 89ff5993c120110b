/* What summarize has given so far, and the files that it becomes. */
#ifndef CORE_LANE_RESULTS_H
#define CORE_LANE_RESULTS_H

#include "core/lane/job.h"
#include "lib/base/intern.h"

enum shape { SHAPE_TABLE, SHAPE_SERIES, SHAPE_PROFILE, SHAPE_TIMELINE };

struct profrun_set {
	struct results *results;
	enum shape shape;
	char *name;
	struct column_list columns; /* of a table or a profile */
	struct summary_table table;
	struct summary_series series;
	struct intern curve_numbers;
	struct profile_builder *profile;
	struct timeline_builder *timeline;
};

struct results {
	bool was_stopped; /* the workload, by stop_after */
	struct summary_metric *metrics; /* with those that were given as NaN */
	size_t metric_count;
	struct intern metric_numbers;
	struct strlist headline, findings;
	struct pairs titles;
	profrun_set **sets;
	size_t set_count, timeline_count;
	size_t summary_bytes, stack_bytes;
};

struct results *results_new(const struct capture *capture) NEVER_NULL;
/* Writes the profiles, the timelines and the summary, and tells the runner the metrics. */
void results_store(struct job *job);

/* The rest is for the host calls. Each ends the worker on a misuse, or past a limit. */

struct results *results_for(profrun_job *calls, const char *call, const char *name);
/* Counts what will go into the summary. */
void results_charge(struct results *results, size_t values, const char *text);
void results_charge_stacks(struct results *results, size_t bytes);
profrun_set *results_add_set(profrun_job *calls, enum shape shape, const char *name);
void results_check_shape(const profrun_set *set, enum shape shape, const char *call);
void results_check_stack(const struct profrun_frame *stack, size_t depth, const char *call);

#endif
