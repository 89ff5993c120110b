/* Sampling from outside, by perf events. One event samples, and another reports mappings, tasks and
 * switches. As two, their losses are counted apart. */
#include <errno.h>

#include "lib/perfevent/denial.h"
#include "lib/perfevent/event.h"
#include "lib/sampler/records.h"

enum { RING_BYTES = 4 << 20, SAMPLE_HEAD_BYTES = 512, RECORDS_BETWEEN_POLLS = 1 << 16 };
enum kind { TRACKER, SAMPLER, KIND_COUNT };

struct source {
	struct sampler *sampler;
	struct perf_event_attr kinds[KIND_COUNT];
	struct ring_set rings;
	struct decoder decoder;
	bool is_behind;
};

static struct perf_event_attr describe_tracker(const struct sampler_settings *settings)
{
	struct perf_event_attr attr = ring_set_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	attr.mmap = attr.mmap2 = attr.build_id = 1;
	attr.comm = attr.comm_exec = attr.task = 1;
	attr.context_switch = settings->switches;
	if (perfevent_probe(&attr) == -EINVAL)
		attr.build_id = 0; /* before Linux 5.12 */
	return attr;
}

static struct perf_event_attr describe_sampler(const struct sampler_settings *settings)
{
	struct perf_event_attr attr = ring_set_attr(settings->event.type, settings->event.config);
	attr.exclude_kernel = !settings->kernel;
	attr.freq = !settings->period;
	attr.sample_period = settings->period ? settings->period : settings->frequency;
	attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
			    (attr.freq ? PERF_SAMPLE_PERIOD : 0);
	attr.sample_regs_user = REGISTERS_SAMPLED;
	attr.sample_stack_user = settings->stack_bytes;
	if (perfevent_probe(&attr) < 0)
		attr.exclude_kernel = 1;
	return attr;
}

static void *create_events(struct sampler *sampler)
{
	struct source *source = xcalloc(1, sizeof *source);
	source->sampler = sampler;
	source->decoder = (struct decoder){ sampler, sampler->settings.period };
	source->kinds[TRACKER] = describe_tracker(&sampler->settings);
	source->kinds[SAMPLER] = describe_sampler(&sampler->settings);
	return source;
}

static char *explain_failure(const struct source *source, int failure)
{
	if (failure == -ENOBUFS)
		return xstrdup(
			"No locked memory is left for the sample buffers. Raise `ulimit -l`, "
			"end this user's other profilers, or set the option `method` to timer.");
	if (failure == -EINVAL && source->kinds[SAMPLER].freq)
		return xstrdup("The kernel refused to sample this event. Lower the option "
			       "`frequency` to kernel.perf_event_max_sample_rate or less.");
	return perfevent_explain(failure, perfevent_policy());
}

static void watch_events(void *context, const struct supervised *target)
{
	struct source *source = context;
	struct sampler_outcome *outcome = &source->sampler->outcome;
	const struct ring_set_request request = {
		.kinds = source->kinds,
		.kind_count = KIND_COUNT,
		.threads = &target->pid,
		.thread_count = 1,
		.wanted_bytes = RING_BYTES,
		.least_bytes = source->sampler->settings.stack_bytes * 3 / 2 + SAMPLE_HEAD_BYTES,
	};
	int failure = ring_set_open(&source->rings, &request);
	if (failure)
		outcome->failure = explain_failure(source, failure);
	outcome->kernel = !source->kinds[SAMPLER].exclude_kernel;
	outcome->buffer_bytes = source->rings.ring_bytes;
}

/* Whether the rings are now empty. */
static bool drain(struct source *source)
{
	for (int i = 0; i < RECORDS_BETWEEN_POLLS; i++) {
		const struct perf_event_header *record = ring_set_next(&source->rings);
		if (!record)
			return true;
		record_decode(&source->decoder, record);
	}
	return false;
}

static void poll_events(void *context, int wake_fd, int64_t timeout_ns)
{
	struct source *source = context;
	if (!source->is_behind && timeout_ns)
		ring_set_wait(&source->rings, wake_fd, timeout_ns);
	source->is_behind = !drain(source);
}

/* Where the kernel does not count by kind, any of the lost may have been of this one. */
static int64_t count_lost(const struct source *source, enum kind kind)
{
	int64_t lost = ring_set_lost(&source->rings, kind);
	return lost < 0 ? (int64_t)source->decoder.lost : lost;
}

static void stop_events(void *context)
{
	struct source *source = context;
	struct sampler *sampler = source->sampler;
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		ring_set_enable(&source->rings, kind, false);
	while (!drain(source))
		continue;
	tasks_end_all(&sampler->tasks, source->decoder.latest);
	sampler->outcome.lost_samples = count_lost(source, SAMPLER);
	sampler->outcome.lost_records = count_lost(source, TRACKER);
}

static void destroy_events(void *context)
{
	struct source *source = context;
	ring_set_close(&source->rings);
	free(source);
}

const struct source_type event_source = { create_events, watch_events, poll_events, stop_events,
					  destroy_events };
