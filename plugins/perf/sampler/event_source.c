/* Sampling from outside. Events that children inherit can have a ring only if they are bound to a
 * CPU, so each CPU has one, shared by two events: one samples, and one reports mappings, tasks and
 * switches. As two, their losses are counted apart. */
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "lib/base/clock.h"
#include "lib/perfevent/denial.h"
#include "lib/perfevent/event.h"
#include "lib/perfevent/ring.h"
#include "plugins/perf/sampler/records.h"
#include "plugins/perf/sampler/sources.h"

enum {
	RING_BYTES = 4 << 20,
	ALL_RINGS_BYTES = 128 << 20,
	SAMPLE_HEAD_BYTES = 512,
	/* Files are read when a sample first meets them, which must not be long after. */
	DRAIN_INTERVAL_MS = 50,
	RECORDS_BETWEEN_POLLS = 1 << 16,
	FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, of Linux 6.0 */
};

struct cpu_ring {
	int sampler, tracker;
	struct perfevent_ring ring;
	const struct perf_event_header *next; /* peeked, and not yet decoded */
	void *scratch;
};

struct source {
	struct perf_event_attr sampler, tracker;
	struct cpu_ring *cpus;
	size_t count;
	struct decoder decoder;
};

static void describe_events(struct source *source, const struct settings *settings)
{
	struct perf_event_attr common = perfevent_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	common.inherit = common.sample_id_all = common.use_clockid = 1;
	common.clockid = CLOCK_MONOTONIC;
	common.sample_type = RECORD_IDENTITY;
	common.read_format = FORMAT_LOST;

	struct perf_event_attr *tracker = &source->tracker, *sampler = &source->sampler;
	*tracker = *sampler = common;
	tracker->mmap = tracker->mmap2 = tracker->build_id = 1;
	tracker->comm = tracker->comm_exec = tracker->task = 1;
	tracker->context_switch = settings->switches;

	sampler->type = settings->event.type;
	sampler->config = settings->event.config;
	sampler->exclude_kernel = !settings->kernel;
	sampler->freq = !settings->period;
	sampler->sample_period = settings->period ? settings->period : settings->frequency;
	sampler->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
				(sampler->freq ? PERF_SAMPLE_PERIOD : 0);
	sampler->sample_regs_user = REGISTERS_SAMPLED;
	sampler->sample_stack_user = settings->stack_bytes;
	sampler->watermark = 1;
}

/* Gives up what this kernel is too old for, or this user may not have. */
static void fit_events_to_host(struct source *source)
{
	if (perfevent_probe(&source->tracker) == -EINVAL)
		source->tracker.read_format = source->sampler.read_format = 0;
	if (perfevent_probe(&source->tracker) == -EINVAL)
		source->tracker.build_id = 0;
	if (perfevent_probe(&source->sampler) < 0)
		source->sampler.exclude_kernel = 1;
}

static void close_rings(struct source *source)
{
	for (size_t i = 0; i < source->count; i++) {
		perfevent_ring_unmap(&source->cpus[i].ring);
		cleanup_close(&source->cpus[i].tracker);
		cleanup_close(&source->cpus[i].sampler);
		free(source->cpus[i].scratch);
	}
	free(STEAL(source->cpus));
	source->count = 0;
}

/* 0, or minus an errno: ENOBUFS if the limit on locked memory refuses rings of this size. */
static int open_rings(struct source *source, int pid, int cpu_count, size_t bytes)
{
	source->sampler.wakeup_watermark = bytes / 4;
	for (int number = 0; number < cpu_count; number++) {
		int tracker = perfevent_open(&source->tracker, pid, number);
		if (tracker == -ENODEV)
			continue; /* offline */
		struct cpu_ring *cpu = ARRAY_ADD(source->cpus, source->count);
		cpu->tracker = tracker;
		cpu->sampler = perfevent_open(&source->sampler, pid, number);
		cpu->scratch = xmalloc(PERFEVENT_RECORD_LIMIT);
		if (cpu->tracker < 0 || cpu->sampler < 0)
			return cpu->tracker < 0 ? cpu->tracker : cpu->sampler;
		if (perfevent_ring_map(&cpu->ring, cpu->sampler, bytes, bytes) < 0)
			return -ENOBUFS;
		if (ioctl(cpu->tracker, PERF_EVENT_IOC_SET_OUTPUT, cpu->sampler) != 0)
			return -errno;
	}
	return source->count ? 0 : -ENODEV;
}

/* All rings shrink together, or the first would use up the allowance. Gives why it failed. */
static char *open_largest_rings(struct source *source, int pid)
{
	int cpu_count = sysconf(_SC_NPROCESSORS_CONF), failure = -ENOBUFS;
	size_t least = source->sampler.sample_stack_user * 3 / 2 + SAMPLE_HEAD_BYTES;
	size_t bytes = RING_BYTES;
	while (bytes * cpu_count > ALL_RINGS_BYTES && bytes > RING_BYTES / 8)
		bytes /= 2;
	for (; failure == -ENOBUFS && bytes >= least; bytes /= 2) {
		failure = open_rings(source, pid, cpu_count, bytes);
		if (failure == 0)
			return NULL;
		close_rings(source);
	}
	if (failure == -ENOBUFS)
		return xstrdup(
			"No locked memory is left for the sample buffers. Raise `ulimit -l`, "
			"end this user's other profilers, or set the option `method` to timer.");
	if (failure == -EINVAL && source->sampler.freq)
		return xstrdup("The kernel refused to sample this event. Lower the option "
			       "`frequency` to kernel.perf_event_max_sample_rate or less.");
	return perfevent_explain(failure, perfevent_policy());
}

/* A record may depend on one in another ring, as a sample does on a mapping. That one was written
 * first, so it is enough to look at every empty ring again after the last new record was seen. */
static struct cpu_ring *ring_with_oldest(struct source *source)
{
	struct cpu_ring *oldest;
	bool saw_more;
	do {
		oldest = NULL;
		saw_more = false;
		for (struct cpu_ring *cpu = source->cpus; cpu < source->cpus + source->count;
		     cpu++) {
			if (!cpu->next) {
				cpu->next = perfevent_ring_peek(&cpu->ring, cpu->scratch,
								PERFEVENT_RECORD_LIMIT);
				saw_more |= cpu->next != NULL;
			}
			if (cpu->next &&
			    (!oldest || record_time(cpu->next) < record_time(oldest->next)))
				oldest = cpu;
		}
	} while (saw_more);
	return oldest;
}

/* Whether the rings are now empty. */
static bool drain(struct source *source)
{
	for (int i = 0; i < RECORDS_BETWEEN_POLLS; i++) {
		struct cpu_ring *cpu = ring_with_oldest(source);
		if (!cpu)
			return true;
		record_decode(&source->decoder, cpu->next);
		perfevent_ring_consume(&cpu->ring, STEAL(cpu->next));
	}
	return false;
}

static void follow(struct source *source, struct supervised *child)
{
	AUTO_FREE struct pollfd *watched = xcalloc(source->count + 1, sizeof *watched);
	for (size_t i = 0; i < source->count; i++)
		watched[i] = (struct pollfd){ source->cpus[i].sampler, POLLIN };
	watched[source->count] = (struct pollfd){ child->event_fd, POLLIN };
	while (!supervise_wait(child, 0)) {
		poll(watched, source->count + 1, drain(source) ? DRAIN_INTERVAL_MS : 0);
		for (size_t i = 0; i < source->count; i++)
			if (watched[i].revents & POLLHUP)
				watched[i].fd = -1;
	}
	for (size_t i = 0; i < source->count; i++) {
		ioctl(source->cpus[i].sampler, PERF_EVENT_IOC_DISABLE, 0);
		ioctl(source->cpus[i].tracker, PERF_EVENT_IOC_DISABLE, 0);
	}
	while (!drain(source))
		continue;
}

static int64_t read_lost(int fd)
{
	struct {
		uint64_t value, lost;
	} counts;
	return read(fd, &counts, sizeof counts) == sizeof counts ? counts.lost : 0;
}

static void count_losses(const struct source *source, struct capture_execution *execution)
{
	if (!source->sampler.read_format) /* any of them may have been of either kind */
		execution->lost_samples = execution->lost_records = source->decoder.lost;
	for (size_t i = 0; i < source->count; i++) {
		execution->lost_samples += read_lost(source->cpus[i].sampler);
		execution->lost_records += read_lost(source->cpus[i].tracker);
	}
}

/* Otherwise every execution of a short workload would be sampled at the same few moments. */
static void advance_clock(void *context)
{
	const struct settings *settings = context;
	int64_t until = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + settings->phase_ns;
	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < until)
		continue;
}

void record_with_events(struct recording *recording, const struct settings *settings,
			struct supervised *child)
{
	struct capture_execution *execution = &recording->execution;
	struct source source = { .decoder = { recording, settings->period } };
	watch_start(child, settings->command, advance_clock, (void *)settings);
	describe_events(&source, settings);
	fit_events_to_host(&source);
	execution->failure = open_largest_rings(&source, child->pid);
	supervise_release(child);
	if (!source.count)
		return;
	follow(&source, child);
	tasks_end_all(&recording->tasks, source.decoder.latest);
	count_losses(&source, execution);
	execution->kernel = !source.sampler.exclude_kernel;
	execution->switches = settings->switches && !execution->lost_records;
	execution->buffer_bytes = source.cpus[0].ring.size;
	close_rings(&source);
}
