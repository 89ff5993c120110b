/* Sampling from outside, by perf events. One event reports mappings and tasks, one reports
 * switches, and one samples, so that their losses are counted apart. A running event's period
 * cannot be changed in the threads that have inherited it, so each rate has its own event, and one
 * of those is enabled at a time. */
#include <errno.h>

#include "lib/base/clock.h"
#include "lib/perfevent/denial.h"
#include "lib/perfevent/event.h"
#include "lib/proc/tree.h"
#include "lib/sampler/records.h"
#include "lib/unwind/kernel_map.h"

#define SHORTEST_ADAPTED_PERIOD_NS (50 * NS_PER_US)

enum { RING_BYTES = 4 << 20, SAMPLE_HEAD_BYTES = 2048, RECORDS_BETWEEN_POLLS = 1 << 16 };
/* There is a descriptor for each kind, thread and CPU, so a large target gets one rate only. */
enum { ADAPTED_THREADS_TIMES_CPUS = 4096 };
/* A sampler's kind is SAMPLERS plus its rate. */
enum { TRACKER, SWITCHES, SAMPLERS, KIND_COUNT = SAMPLERS + RATE_COUNT };

struct source {
	struct sampler *sampler;
	struct perf_event_attr kinds[KIND_COUNT];
	struct ring_set rings;
	struct decoder decoder;
	bool adapts, is_behind;
	enum rate rate;
	struct thread_id *threads; /* that were there at the start */
	size_t thread_count;
};

static struct perf_event_attr describe_tracker(void)
{
	struct perf_event_attr attr = ring_set_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	attr.mmap = attr.mmap2 = attr.build_id = 1;
	attr.comm = attr.comm_exec = attr.task = 1;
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
	attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	/* Asked for its period, another software event would sample each time that it happens. */
	if (attr.freq || event_is_clock(&settings->event))
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	attr.sample_regs_user = REGISTERS_SAMPLED;
	attr.sample_stack_user = settings->stack_bytes;
	if (perfevent_probe(&attr) < 0)
		attr.exclude_kernel = 1;
	if (!attr.exclude_kernel && settings->kernel_stacks && kernel_map_is_readable()) {
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr.exclude_callchain_user = 1;
	}
	return attr;
}

static void describe_rates(struct source *source, const struct perf_event_attr *usual)
{
	struct perf_event_attr *rates = &source->kinds[SAMPLERS];
	for (enum rate rate = 0; rate < RATE_COUNT; rate++)
		rates[rate] = *usual;
	rates[RATE_LOW].sample_period *= RATE_FACTOR;
	if (usual->sample_period >= SHORTEST_ADAPTED_PERIOD_NS * RATE_FACTOR)
		rates[RATE_HIGH].sample_period /= RATE_FACTOR;
	else if (usual->sample_period > SHORTEST_ADAPTED_PERIOD_NS)
		rates[RATE_HIGH].sample_period = SHORTEST_ADAPTED_PERIOD_NS;
}

static void *create_events(struct sampler *sampler)
{
	const struct sampler_settings *settings = &sampler->settings;
	struct source *source = xcalloc(1, sizeof *source);
	struct perf_event_attr usual = describe_sampler(settings);
	source->sampler = sampler;
	source->decoder = (struct decoder){
		.sampler = sampler,
		.period = usual.sample_type & PERF_SAMPLE_PERIOD ? 0 : settings->period,
		.has_kernel_frames = usual.sample_type & PERF_SAMPLE_CALLCHAIN,
		.rates.period = settings->period,
	};
	if (settings->expects_short_tasks)
		rate_expect_short_tasks(&source->decoder.rates);
	source->kinds[TRACKER] = describe_tracker();
	source->kinds[SWITCHES] = ring_set_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	describe_rates(source, &usual);
	return source;
}

static void note_rate(struct source *source, enum rate rate)
{
	source->rate = rate;
	if (event_is_clock(&source->sampler->settings.event))
		source->decoder.clock_period =
			(int64_t)source->kinds[SAMPLERS + rate].sample_period;
}

static int open_rings(void *context, const struct thread_id *threads, size_t count)
{
	struct source *source = context;
	const struct sampler_settings *settings = &source->sampler->settings;
	source->adapts = settings->adapts && event_is_clock(&settings->event) &&
			 count * sysconf(_SC_NPROCESSORS_ONLN) <= ADAPTED_THREADS_TIMES_CPUS;
	source->kinds[SWITCHES].context_switch = settings->switches || source->adapts;
	note_rate(source, source->adapts ? rate_choose(&source->decoder.rates) : RATE_USUAL);
	for (enum rate rate = 0; rate < RATE_COUNT; rate++)
		source->kinds[SAMPLERS + rate].disabled = rate != source->rate;

	AUTO_FREE int *tids = xcalloc(count, sizeof *tids);
	source->threads = xreallocarray(source->threads, count, sizeof *threads);
	source->thread_count = count;
	for (size_t i = 0; i < count; i++) {
		source->threads[i] = threads[i];
		tids[i] = threads[i].tid;
	}
	const struct ring_set_request request = {
		.kinds = source->kinds,
		.kind_count = source->adapts ? KIND_COUNT : SAMPLERS + 1,
		.threads = tids,
		.thread_count = count,
		.wanted_bytes = RING_BYTES,
		.least_bytes = settings->stack_bytes * 3 / 2 + SAMPLE_HEAD_BYTES,
	};
	ring_set_close(&source->rings);
	return ring_set_open(&source->rings, &request);
}

/* The kernel reports only what happens from now on. */
static void adopt_threads(struct source *source, uint64_t time)
{
	struct tasks *tasks = &source->sampler->tasks;
	for (const struct thread_id *id = source->threads;
	     id < source->threads + source->thread_count; id++) {
		struct process_stat found;
		if (!thread_read(id->pid, id->tid, &found) || found.state == 'Z')
			continue;
		struct thread *thread = tasks_adopt(tasks, id->pid, id->tid, found.name, time);
		if (!thread->process->space.count)
			space_read_proc(&thread->process->space, id->tid);
		tasks_switch(tasks, thread, found.state == 'R' ? THREAD_RUNNING : THREAD_BLOCKED,
			     time);
	}
	source->decoder.started = true;
}

static char *explain_failure(const struct source *source, int failure)
{
	if (failure == -ENOBUFS)
		return xstrdup(
			"No locked memory is left for the sample buffers. Raise `ulimit -l`, "
			"end this user's other profilers, or set the option `method` to timer.");
	if (failure == -EINVAL && source->kinds[SAMPLERS].freq)
		return xstrdup("The kernel refused to sample this event. Lower the option "
			       "`frequency` to kernel.perf_event_max_sample_rate or less.");
	if (failure == -ESRCH)
		return xstrdup("The process ended before it could be sampled.");
	return perfevent_explain(failure, perfevent_policy());
}

static void watch_events(void *context, const struct supervised *target)
{
	struct source *source = context;
	struct sampler_outcome *outcome = &source->sampler->outcome;
	uint64_t started = clock_monotonic_ns();
	int failure = supervise_watch_threads(target, open_rings, source);
	if (failure)
		outcome->failure = explain_failure(source, failure);
	else if (target->is_attached)
		adopt_threads(source, started);
	outcome->kernel = !source->kinds[SAMPLERS].exclude_kernel;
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

/* Where the kernel does not count by kind, any of the lost may have been of these. */
static int64_t count_lost(const struct source *source, size_t first_kind, size_t end_kind)
{
	int64_t sum = 0;
	for (size_t kind = first_kind; kind < end_kind; kind++) {
		int64_t lost = ring_set_lost(&source->rings, kind);
		if (lost < 0)
			return (int64_t)source->decoder.lost;
		sum += lost;
	}
	return sum;
}

static void adapt(struct source *source)
{
	struct sampler_outcome *outcome = &source->sampler->outcome;
	if (source->decoder.rates.switches_often && !outcome->switched_often) {
		outcome->switched_often = true;
		ring_set_remove(&source->rings, SWITCHES);
	}
	enum rate rate = rate_choose(&source->decoder.rates);
	if (rate == source->rate)
		return;
	ring_set_enable(&source->rings, SAMPLERS + source->rate, false);
	ring_set_enable(&source->rings, SAMPLERS + rate, true);
	note_rate(source, rate);
}

static void poll_events(void *context, int wake_fd, int64_t timeout_ns)
{
	struct source *source = context;
	if (!source->is_behind && timeout_ns)
		ring_set_wait(&source->rings, wake_fd, timeout_ns);
	source->is_behind = !drain(source);
	if (source->adapts)
		adapt(source);
}

static void stop_events(void *context)
{
	struct source *source = context;
	struct sampler *sampler = source->sampler;
	uint64_t stopped = clock_monotonic_ns();
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		ring_set_enable(&source->rings, kind, false);
	while (!drain(source))
		continue;
	tasks_end_all(&sampler->tasks,
		      stopped > source->decoder.latest ? stopped : source->decoder.latest);
	sampler->outcome.lost_samples = count_lost(source, SAMPLERS, KIND_COUNT);
	sampler->outcome.lost_records = count_lost(source, TRACKER, SAMPLERS);
}

static void destroy_events(void *context)
{
	struct source *source = context;
	ring_set_close(&source->rings);
	free(source->threads);
	free(source);
}

const struct source_type event_source = { create_events, watch_events, poll_events, stop_events,
					  destroy_events };
