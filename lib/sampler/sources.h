/* Between the sampler and its two sources. */
#ifndef LIB_SAMPLER_SOURCES_H
#define LIB_SAMPLER_SOURCES_H

#include "lib/sampler/sampler.h"

/* `create` and `watch` fail by setting the outcome's `failure`; then only `destroy` is called. */
struct source_type {
	void *(*create)(struct sampler *sampler);
	void (*watch)(void *source, const struct supervised *target);
	/* It waits less if `wake_fd` becomes readable. */
	void (*poll)(void *source, int wake_fd, int64_t timeout_ns);
	void (*stop)(void *source);
	void (*destroy)(void *source);
};

extern const struct source_type event_source, timer_source;

/* A sample before it is unwound. */
struct raw_sample {
	struct thread *thread;
	uint64_t time, weight;
	const struct snapshot *snapshot; /* NULL if the thread has no user side */
	bool in_kernel;
	bool foreign; /* a 32-bit process, of which only the program counter means anything */
};

void sampler_deliver(struct sampler *sampler, const struct raw_sample *raw);

#endif
