/* One execution being sampled. It sums the samples by thread and stack. */
#ifndef PLUGINS_PERF_SAMPLER_RECORDING_H
#define PLUGINS_PERF_SAMPLER_RECORDING_H

#include "lib/sampler/sampler.h"
#include "plugins/perf/builder.h"

/* It lasts until the process ends. */
struct recording {
	struct sampler *sampler;
	struct builder builder;
	int64_t samples, weight;
	uint32_t sites[UNWIND_DEPTH_LIMIT]; /* of the sample being added */
};

struct recording *recording_new(const struct sampler_settings *settings);
/* Completes the builder's execution, once the sampler has stopped. */
void recording_finish(struct recording *recording);

#endif
