/* The counters lane's capture: a line of JSON for each execution, with every event as it was read.
 * docs/lanes/counters.md gives the format. */
#ifndef PLUGINS_COUNTERS_READS_H
#define PLUGINS_COUNTERS_READS_H

#include "lib/perfevent/names.h"

#define READS_SCHEMA "profrun.counters/v1"
/* An event that was on a counter for this share of the time is no estimate. */
#define WHOLE_SHARE 0.99

enum { EVENT_LIMIT = 64, READS_LINE_LIMIT = 1 << 20, EXECUTION_LIMIT = 100000 };

/* One event, over all executions. */
struct series {
	struct event event;
	double *counts; /* scaled to the whole execution; NaN where it was not counted */
	double least_share; /* of an execution for which it was on a counter */
	char *missing; /* why it could not be opened, or NULL */
	bool user_only;
	bool from_usage; /* from getrusage, and not from an event */
};

struct reads {
	struct series series[EVENT_LIMIT];
	size_t series_count, execution_count;
	char *denial; /* why perf events could not be used at all, or NULL */
	double cpu_ns; /* of all executions, by the kernel's accounts */
	double first_cpu_ns;
	double *wall_ns;
};

bool reads_load(struct reads *reads, const char *path, struct error *error);
void reads_free(struct reads *reads);

#endif
