#include "plugins/counters/counter.h"

#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/perfevent/event.h"

static void open_part(struct counter *counter, struct perf_event_attr attr,
		      const struct core_kind *kind, const struct counter_request *request)
{
	struct counter_part *part = &counter->parts[counter->part_count++];
	*part = (struct counter_part){ kind };
	if (kind)
		cores_aim(&attr, kind);
	for (size_t i = 0; i < request->thread_count && !part->failure; i++) {
		int fd = perfevent_open(&attr, request->threads[i].tid, -1);
		if (fd >= 0)
			*ARRAY_ADD(part->fds, part->fd_count) = fd;
		else if (fd != -ESRCH)
			part->failure = fd;
	}
}

static void close_parts(struct counter *counter)
{
	for (; counter->part_count; counter->part_count--) {
		struct counter_part *part = &counter->parts[counter->part_count - 1];
		for (size_t i = 0; i < part->fd_count; i++)
			close(part->fds[i]);
		free(part->fds);
	}
}

int counter_failure(const struct counter *counter)
{
	int failure = -ENOENT;
	for (size_t i = 0; i < counter->part_count && failure; i++)
		failure = counter->parts[i].failure;
	return failure;
}

static void open_parts(struct counter *counter, const struct perf_event_attr *attr,
		       const struct counter_request *request)
{
	close_parts(counter);
	if (event_is_hardware(&counter->event) && request->kind_count > 1)
		for (size_t i = 0; i < request->kind_count; i++)
			open_part(counter, *attr, &request->kinds[i], request);
	/* An older kernel cannot aim an event at a kind of core. */
	if (counter_failure(counter)) {
		close_parts(counter);
		open_part(counter, *attr, NULL, request);
	}
}

/* Software events are always wanted whole: the kernel's faults are the workload's too. */
void counter_open(struct counter *counter, const struct counter_request *request)
{
	struct perf_event_attr attr = perfevent_attr(counter->event.type, counter->event.config);
	attr.inherit = 1;
	attr.disabled = attr.enable_on_exec = request->from_exec;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.exclude_kernel = event_is_hardware(&counter->event) && !request->with_kernel;
	open_parts(counter, &attr, request);
	if (perfevent_is_denial(counter_failure(counter)) && !event_needs_kernel(&counter->event)) {
		attr.exclude_kernel = 1;
		open_parts(counter, &attr, request);
	}
	/* A clock counts time in the kernel whatever it is told. */
	counter->user_only = attr.exclude_kernel && !event_is_clock(&counter->event);
}

static struct reading read_part(struct counter_part *part)
{
	struct reading sum = { 0 }, one;
	for (size_t i = 0; i < part->fd_count; i++) {
		if (read(part->fds[i], &one, sizeof one) != sizeof one) {
			part->failure = -EIO;
			break;
		}
		sum.count += one.count;
		sum.enabled_ns += one.enabled_ns;
		sum.running_ns += one.running_ns;
	}
	return sum;
}

void counter_begin(struct counter *counter)
{
	for (size_t i = 0; i < counter->part_count; i++)
		counter->parts[i].at_begin = read_part(&counter->parts[i]);
}

void counter_end(struct counter *counter)
{
	for (size_t i = 0; i < counter->part_count; i++) {
		struct counter_part *part = &counter->parts[i];
		struct reading now = read_part(part);
		part->counted = (struct reading){ now.count - part->at_begin.count,
						  now.enabled_ns - part->at_begin.enabled_ns,
						  now.running_ns - part->at_begin.running_ns };
	}
}
