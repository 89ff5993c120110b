/* The two ways to get samples. Each starts the workload and records it until its first process
 * has ended. One that cannot sample sets the execution's `failure`, and lets the workload run. */
#ifndef PLUGINS_PERF_SAMPLER_SOURCES_H
#define PLUGINS_PERF_SAMPLER_SOURCES_H

#include "lib/perfevent/names.h"
#include "lib/supervise/usage.h"
#include "plugins/perf/sampler/recording.h"

struct settings {
	struct event event;
	int64_t frequency;
	int64_t period; /* in the event's unit, or 0 to let the kernel aim at `frequency` */
	int64_t stack_bytes;
	int64_t phase_ns; /* how far the clock has run when the workload starts */
	bool kernel, switches;
	char **command;
};

void record_with_events(struct recording *recording, const struct settings *settings,
			struct supervised *child);
void record_with_timers(struct recording *recording, const struct settings *settings,
			struct supervised *child);

#endif
