#include "lib/perfevent/ring_set.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/perfevent/event.h"

enum {
	ALL_RINGS_BYTES = 128 << 20,
	CPU_LIMIT = 8192,
	FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, of Linux 6.0 */
};

struct cpu_ring {
	int cpu, owner; /* the descriptor that is mapped */
	struct perfevent_ring ring;
	const struct perf_event_header *next; /* peeked, and not yet given */
	void *scratch;
};

struct opened_event {
	int fd;
	size_t kind;
};

struct perf_event_attr ring_set_attr(uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = perfevent_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	attr.inherit = attr.sample_id_all = attr.use_clockid = attr.watermark = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.read_format = FORMAT_LOST;
	if (perfevent_probe(&attr) == -EINVAL)
		attr.read_format = 0;
	attr.type = type;
	attr.config = config;
	return attr;
}

/* A program can widen its own affinity, but only to the online CPUs of its cpuset, and asking for
 * all CPUs shows which those are. A process that was attached to may be in another cpuset. */
static void add_usable_cpus(struct ring_set *set, const struct ring_set_request *request)
{
	cpu_set_t before[CPU_LIMIT / CPU_SETSIZE] = { 0 }, usable[COUNT_OF(before)] = { 0 };
	cpu_set_t other[COUNT_OF(before)];
	const size_t size = sizeof before;
	sched_getaffinity(0, size, before);
	for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
		CPU_SET_S(cpu, size, usable);
	sched_setaffinity(0, size, usable);
	sched_getaffinity(0, size, usable);
	sched_setaffinity(0, size, before);
	for (size_t i = 0; i < request->thread_count; i++)
		if (sched_getaffinity(request->threads[i], size, other) == 0)
			CPU_OR_S(size, usable, usable, other);
	for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
		if (CPU_ISSET_S(cpu, size, usable))
			*ARRAY_ADD(set->rings, set->ring_count) =
				(struct cpu_ring){ cpu, -1,
						   .scratch = xmalloc(PERFEVENT_RECORD_LIMIT) };
}

static int open_event(struct ring_set *set, struct perf_event_attr attr, size_t kind, int thread,
		      struct cpu_ring *ring)
{
	attr.wakeup_watermark = set->ring_bytes / 4;
	int fd = perfevent_open(&attr, thread, ring->cpu);
	if (fd < 0)
		return fd == -ESRCH ? 0 : fd;
	*ARRAY_ADD(set->events, set->event_count) = (struct opened_event){ fd, kind };
	if (ring->owner >= 0)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->owner) == 0 ? 0 : -errno;
	ring->owner = fd;
	return perfevent_ring_map(&ring->ring, fd, set->ring_bytes, set->ring_bytes) < 0 ? -ENOBUFS
											 : 0;
}

static int open_events(struct ring_set *set, const struct ring_set_request *request)
{
	int failure = 0;
	for (size_t thread = 0; thread < request->thread_count; thread++)
		for (size_t kind = 0; kind < request->kind_count; kind++)
			for (size_t i = 0; i < set->ring_count && !failure; i++)
				failure = open_event(set, request->kinds[kind], kind,
						     request->threads[thread], &set->rings[i]);
	for (size_t i = 0; i < set->ring_count && !failure; i++)
		failure = set->rings[i].owner < 0 ? -ESRCH : 0;
	return failure;
}

static void close_events(struct ring_set *set)
{
	for (size_t i = 0; i < set->ring_count; i++) {
		perfevent_ring_unmap(&set->rings[i].ring);
		set->rings[i].owner = -1;
	}
	for (size_t i = 0; i < set->event_count; i++)
		close(set->events[i].fd);
	free(STEAL(set->events));
	set->event_count = 0;
}

/* All rings shrink together, or the first would use up the allowance. */
int ring_set_open(struct ring_set *set, const struct ring_set_request *request)
{
	add_usable_cpus(set, request);
	size_t bytes = request->wanted_bytes;
	while (bytes * set->ring_count > ALL_RINGS_BYTES && bytes > request->wanted_bytes / 8)
		bytes /= 2;
	int failure = -ENOBUFS;
	for (; failure == -ENOBUFS && bytes >= request->least_bytes; bytes /= 2) {
		close_events(set);
		set->ring_bytes = bytes;
		failure = open_events(set, request);
	}
	if (failure) {
		ring_set_close(set);
		return failure;
	}
	set->watched = xcalloc(set->ring_count + 1, sizeof *set->watched);
	for (size_t i = 0; i < set->ring_count; i++)
		set->watched[i] = (struct pollfd){ set->rings[i].owner, POLLIN };
	return 0;
}

void ring_set_close(struct ring_set *set)
{
	close_events(set);
	for (size_t i = 0; i < set->ring_count; i++)
		free(set->rings[i].scratch);
	free(set->rings);
	free(set->watched);
	*set = (struct ring_set){ 0 };
}

void ring_set_wait(struct ring_set *set, int wake_fd, int64_t timeout_ns)
{
	struct timespec timeout = clock_timespec(timeout_ns);
	set->watched[set->ring_count] = (struct pollfd){ wake_fd, POLLIN };
	ppoll(set->watched, set->ring_count + 1, &timeout, NULL);
	for (size_t i = 0; i < set->ring_count; i++)
		if (set->watched[i].revents & POLLHUP)
			set->watched[i].fd = -1;
}

/* A record may depend on one in another ring, as a sample does on a mapping. That one was written
 * first, so it is enough to look at every empty ring again after the last new record was seen. */
static struct cpu_ring *ring_with_oldest(struct ring_set *set)
{
	struct cpu_ring *oldest;
	bool saw_more;
	do {
		oldest = NULL;
		saw_more = false;
		for (struct cpu_ring *cpu = set->rings; cpu < set->rings + set->ring_count; cpu++) {
			if (!cpu->next) {
				cpu->next = perfevent_ring_peek(&cpu->ring, cpu->scratch,
								PERFEVENT_RECORD_LIMIT);
				saw_more |= cpu->next != NULL;
			}
			if (cpu->next && (!oldest || record_identity(cpu->next)->time <
							     record_identity(oldest->next)->time))
				oldest = cpu;
		}
	} while (saw_more);
	return oldest;
}

const struct perf_event_header *ring_set_next(struct ring_set *set)
{
	if (set->current)
		perfevent_ring_consume(&set->current->ring, STEAL(set->current->next));
	set->current = ring_with_oldest(set);
	return set->current ? set->current->next : NULL;
}

void ring_set_enable(struct ring_set *set, size_t kind, bool enabled)
{
	for (size_t i = 0; i < set->event_count; i++)
		if (set->events[i].kind == kind)
			ioctl(set->events[i].fd,
			      enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void ring_set_remove(struct ring_set *set, size_t kind)
{
	size_t kept = 0;
	for (size_t i = 0; i < set->event_count; i++) {
		if (set->events[i].kind == kind)
			close(set->events[i].fd);
		else
			set->events[kept++] = set->events[i];
	}
	set->event_count = kept;
}

int64_t ring_set_lost(const struct ring_set *set, size_t kind)
{
	int64_t sum = 0;
	for (size_t i = 0; i < set->event_count; i++) {
		struct {
			uint64_t value, lost;
		} counts;
		if (set->events[i].kind != kind)
			continue;
		if (read(set->events[i].fd, &counts, sizeof counts) != sizeof counts)
			return -1;
		sum += (int64_t)counts.lost;
	}
	return sum;
}
