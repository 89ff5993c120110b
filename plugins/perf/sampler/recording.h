/* One execution being sampled. Each sample is unwound as it arrives; only sums are kept. */
#ifndef PLUGINS_PERF_SAMPLER_RECORDING_H
#define PLUGINS_PERF_SAMPLER_RECORDING_H

#include <time.h>

#include "plugins/perf/sampler/tasks.h"
#include "plugins/perf/sampler/unwind.h"

struct recording {
	struct capture_execution execution;
	struct modules modules;
	struct tasks tasks;
	int64_t samples;

	time_t started;
	struct known_stack *known;
	struct call_stack stack; /* the one being added */
	uint32_t *key; /* the same, as `known` holds it */
};

struct sample {
	struct thread *thread;
	const struct snapshot *snapshot; /* NULL if the thread has no user side */
	bool in_kernel;
	bool foreign; /* a 32-bit process, of which only the program counter means anything */
	uint64_t weight;
};

struct recording *recording_new(void);
void recording_add(struct recording *recording, const struct sample *sample);
/* Completes `execution` with the threads and the names of generated code. */
void recording_finish(struct recording *recording);
void recording_free(struct recording *recording);

#endif
