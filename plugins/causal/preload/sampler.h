/* Sends the calling thread a signal for each period of CPU time that it uses. */
#ifndef PLUGINS_CAUSAL_PRELOAD_SAMPLER_H
#define PLUGINS_CAUSAL_PRELOAD_SAMPLER_H

#include "lib/inject/sampling_signal.h"
#include "plugins/causal/board.h"

struct sampler {
	void *event_page;
	bool has_timer;
	int timer;
};

/* A perf event, or else a CPU timer. */
void sampler_start(struct sampler *sampler, struct board *board);
void sampler_stop(struct sampler *sampler);
/* How many periods a signal stands for: 0 if no sampler sent it. */
uint32_t sampler_periods(const siginfo_t *info);

#endif
