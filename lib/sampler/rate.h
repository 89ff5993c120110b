/* Chooses among three rates for a clock, as the workload behaves.
 *
 * The kernel takes a new task's first sample a whole period in, so what short tasks do first would
 * never be seen: while many end, the rate is high. And an event's timer is set anew at each context
 * switch, which in a virtual machine costs microseconds: once a workload is found to switch very
 * often, the rate is low for good. Each sample carries its own period, so sums stay right. */
#ifndef LIB_SAMPLER_RATE_H
#define LIB_SAMPLER_RATE_H

#include <stdbool.h>
#include <stdint.h>

enum rate { RATE_USUAL, RATE_HIGH, RATE_LOW, RATE_COUNT };

enum {
	RATE_FACTOR = 10,
	SHORT_TASK_PERIODS = 20, /* of the usual rate */
	MANY_SWITCHES_PER_S = 10000, /* for each busy CPU */
};

/* Starts zeroed, but for `period`. */
struct rate_chooser {
	int64_t period; /* the usual one */
	int64_t credit_ns; /* tasks that end add to it, and CPU time uses it up */
	bool has_short_tasks, switches_often;
	int64_t span_start, span_switches, span_cpu_ns;
};

void rate_expect_short_tasks(struct rate_chooser *chooser);
void rate_note_exit(struct rate_chooser *chooser);
void rate_note_sample(struct rate_chooser *chooser, int64_t weight);
/* For each time that a thread leaves its CPU. */
void rate_note_switch(struct rate_chooser *chooser, int64_t time);
enum rate rate_choose(const struct rate_chooser *chooser);

#endif
