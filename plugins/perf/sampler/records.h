/* Decodes the kernel's records into a recording. They must come in order of time. */
#ifndef PLUGINS_PERF_SAMPLER_RECORDS_H
#define PLUGINS_PERF_SAMPLER_RECORDS_H

#include <linux/perf_event.h>

#include "plugins/perf/sampler/recording.h"

/* What every event must ask for. A sampling event adds the user's registers and stack, and the
 * period when the kernel chooses it. */
#define RECORD_IDENTITY (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct decoder {
	struct recording *recording;
	uint64_t period; /* 0 if each sample has its own */
	bool started; /* the workload's first exec has been seen */
	uint64_t latest, lost;
};

uint64_t record_time(const struct perf_event_header *record);
void record_decode(struct decoder *decoder, const struct perf_event_header *record);

#endif
