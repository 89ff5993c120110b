/* One execution being sampled. It sums the samples by thread and stack. */
#ifndef PLUGINS_PERF_SAMPLER_RECORDING_H
#define PLUGINS_PERF_SAMPLER_RECORDING_H

#include "lib/sampler/sampler.h"
#include "plugins/perf/capture.h"

/* It lasts until the process ends. */
struct recording {
	struct sampler *sampler;
	struct capture_execution execution;
	int64_t samples, weight;

	struct known_stack *known;
	uint32_t *key; /* of the stack being added, as `known` holds it */
};

struct recording *recording_new(const struct sampler_settings *settings);
/* Completes `execution`, once the sampler has stopped. */
void recording_finish(struct recording *recording);

#endif
