/* Decodes the kernel's records for the sampler. They must come in order of time. */
#ifndef LIB_SAMPLER_RECORDS_H
#define LIB_SAMPLER_RECORDS_H

#include "lib/perfevent/ring_set.h"
#include "lib/sampler/rate.h"
#include "lib/sampler/sources.h"

struct decoder {
	struct sampler *sampler;
	uint64_t period; /* 0 if each sample has its own */
	bool has_kernel_frames;
	bool started; /* the workload's first exec has been seen */
	uint64_t latest, lost;
	struct rate_chooser rates;
	int64_t clock_period; /* at present; 0 for another event */
};

void record_decode(struct decoder *decoder, const struct perf_event_header *record);

#endif
