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
	const uint64_t *kernel_frames; /* as the kernel lists them */
	size_t kernel_depth;
	bool in_kernel;
	bool foreign; /* a 32-bit process, of which only the program counter means anything */
};

/* False if the time is outside the window. */
bool sampler_wants(const struct sampler *sampler, uint64_t time);
/* The same moment on CLOCK_REALTIME. */
int64_t sampler_real_time(uint64_t time);
void sampler_deliver(struct sampler *sampler, const struct raw_sample *raw);

#endif
