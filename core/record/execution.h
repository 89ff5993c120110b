/* One execution of a workload or of a hook, as it is stored. */
#ifndef CORE_RECORD_EXECUTION_H
#define CORE_RECORD_EXECUTION_H

#include "core/record/value.h"

struct record_execution {
	double wall_ns, user_ns, system_ns, max_rss_bytes; /* NaN if it never started */
	double tree_memory_bytes; /* only in the record's memory_executions */
	int64_t exit_code; /* NO_INTEGER after a signal */
	int64_t signal; /* or 0 */
	bool timed_out;
	bool stopped; /* by stop_after */
	bool failed; /* it did not end as the catalog expects */
	unknown_keys *unknown;
};

struct execution_list { /* starts zeroed */
	struct record_execution *items;
	size_t count;
};

extern const struct codec execution_codec;

/* The figures of an execution that the record's `metrics` describe. */
enum { TIMING_FIGURE_COUNT = 5 };
extern const struct timing_figure {
	const char *name, *unit;
	size_t offset; /* in struct record_execution */
} timing_figures[TIMING_FIGURE_COUNT];

double execution_figure(const struct record_execution *execution,
			const struct timing_figure *figure);

/* Each gives one with no figures. */
struct record_execution *record_execution_new(void) NEVER_NULL;
struct record_execution *execution_list_add(struct execution_list *list) NEVER_NULL;
/* Moves all of `more` to the end of `list`. */
void execution_list_take(struct execution_list *list, struct execution_list *more);
void execution_list_free(struct execution_list *list);

#endif
