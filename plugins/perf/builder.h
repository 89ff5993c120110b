/* Adds samples to an execution of a capture: to the sums by thread and stack, which are exact, and
 * to the timed samples, which are thinned evenly once there are too many. */
#ifndef PLUGINS_PERF_BUILDER_H
#define PLUGINS_PERF_BUILDER_H

#include "lib/stats/random.h"
#include "plugins/perf/capture.h"

enum { TIMED_SAMPLE_LIMIT = 1 << 19 };

/* Starts zeroed. */
struct builder {
	struct capture_execution execution;
	uint32_t *key;
	struct known_stack *known;
	unsigned halvings; /* of the timed samples */
	struct random random;
};

/* `sample` has `samples` 1, and its sites are copied. With a duration of 0 it is not timed. */
void builder_add(struct builder *builder, const struct capture_stack *sample, int64_t time_ns,
		 int64_t duration_ns);
/* Frees all but `execution`. */
void builder_finish(struct builder *builder);

#endif
