/* Sampling where perf events are denied: the supervisor's end of timer/channel.h. The workload
 * can write anywhere in the channel, so no size or text in it is trusted. */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/sampler/sources.h"
#include "lib/sampler/timer/channel.h"

enum { SLOTS_PER_CPU = 128 };

/* A listing of mappings of which only some pieces have come. */
struct listing {
	int tid;
	struct text text;
};

struct source {
	struct sampler *sampler;
	int fd;
	struct channel *channel;
	struct channel_shape shape;
	struct ready_slot {
		uint64_t sequence;
		struct slot *slot;
		uint32_t index;
	} * ready;
	struct listing *listings;
	size_t listing_count;
	uint64_t drains, latest;
};

static struct thread *thread_of(struct source *source, const struct slot *slot)
{
	struct tasks *tasks = &source->sampler->tasks;
	uint64_t time = source->latest;
	struct thread *thread = tasks_thread(tasks, slot->pid, slot->pid, time);
	if (thread->process->image != slot->image)
		tasks_exec(tasks, slot->pid, slot->program, time)->process->image = slot->image;
	thread = tasks_thread(tasks, slot->pid, slot->tid, time);
	tasks_rename(tasks, thread, slot->thread_name, time);
	return thread;
}

static struct listing *listing_of(struct source *source, int tid)
{
	struct listing *unused = NULL;
	for (size_t i = 0; i < source->listing_count; i++) {
		if (source->listings[i].tid == tid)
			return &source->listings[i];
		if (!source->listings[i].text.length)
			unused = &source->listings[i];
	}
	if (!unused)
		unused = ARRAY_ADD(source->listings, source->listing_count);
	unused->tid = tid;
	return unused;
}

static void take_maps(struct source *source, const struct slot *slot, size_t size)
{
	struct text *text = &listing_of(source, slot->tid)->text;
	if (slot->flags & SLOT_FIRST)
		text_free(text);
	if (text->length < SPACE_MAPS_LIMIT)
		text_add_bytes(text, slot->data, size);
	if (slot->flags & SLOT_LAST && text->length) {
		space_read_maps(&thread_of(source, slot)->process->space, text->data,
				sampler_real_time(source->latest));
		text_free(text);
	}
}

static void take(struct source *source, const struct slot *slot)
{
	size_t size = slot->size;
	if (size > source->shape.data_bytes)
		return;
	if (slot->time > source->latest && slot->time <= (uint64_t)clock_monotonic_ns())
		source->latest = slot->time;
	if (slot->flags & SLOT_MAPS) {
		take_maps(source, slot, size);
		return;
	}
	struct snapshot snapshot = { .stack = slot->data,
				     .stack_size = size,
				     .stack_goes_on = size == source->shape.stack_bytes };
	memcpy(snapshot.registers, slot->registers, sizeof snapshot.registers);
	/* The library cannot see writable code being mapped. One look serves a whole drain. */
	struct thread *thread = thread_of(source, slot);
	thread->process->space.may_lack_code |= thread->process->last_drain != source->drains;
	thread->process->last_drain = source->drains;
	sampler_deliver(source->sampler, &(struct raw_sample){ .thread = thread,
							       .time = source->latest,
							       .snapshot = &snapshot,
							       .weight = slot->cpu_ns });
}

static int compare_ready(const void *a, const void *b)
{
	const struct ready_slot *left = a, *right = b;
	return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

/* Whatever a slot depends on was ready before that slot got its number, so it is among these. */
static void drain(struct source *source)
{
	uint64_t horizon = atomic_load(&source->channel->sequence);
	size_t count = 0;
	source->drains++;
	for (uint32_t i = 0; i < source->shape.slot_count; i++) {
		struct slot *slot = channel_slot(source->channel, &source->shape, i);
		if (atomic_load(&source->channel->states[i]) == SLOT_READY &&
		    slot->sequence < horizon)
			source->ready[count++] = (struct ready_slot){ slot->sequence, slot, i };
	}
	qsort(source->ready, count, sizeof *source->ready, compare_ready);
	for (size_t i = 0; i < count; i++) {
		take(source, source->ready[i].slot);
		atomic_store(&source->channel->states[source->ready[i].index], SLOT_FREE);
	}
}

static struct channel_shape choose_shape(const struct sampler_settings *settings)
{
	long slots = SLOTS_PER_CPU * (sysconf(_SC_NPROCESSORS_ONLN) + 2);
	return (struct channel_shape){
		.slot_count = slots < CHANNEL_SLOT_LIMIT ? slots : CHANNEL_SLOT_LIMIT,
		.stack_bytes = settings->stack_bytes,
		.data_bytes = settings->stack_bytes > SLOT_LEAST_BYTES ? settings->stack_bytes
								       : SLOT_LEAST_BYTES,
		.period_ns = settings->period,
	};
}

/* Processes open it by name, as an inherited descriptor would be seen, and closed, by programs. */
static bool open_channel(struct source *source, int fd)
{
	size_t bytes = channel_bytes(&source->shape);
	if (fd < 0 || ftruncate(fd, bytes) != 0)
		return false;
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return false;
	source->channel = memory;
	source->channel->shape = source->shape;
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", getpid(), fd);
	setenv(CHANNEL_VARIABLE, path, 1);
	return true;
}

static void *create_timers(struct sampler *sampler)
{
	struct source *source = xcalloc(1, sizeof *source);
	*source = (struct source){ .sampler = sampler,
				   .fd = memfd_create("profrun-samples", MFD_CLOEXEC),
				   .shape = choose_shape(&sampler->settings) };
	if (!open_channel(source, source->fd))
		sampler->outcome.failure =
			xasprintf("No shared memory could be had for samples: %s. Check "
				  "the limits on memory and file size.",
				  strerror(errno));
	source->ready = xcalloc(source->shape.slot_count, sizeof *source->ready);
	sampler->outcome.kernel = true;
	sampler->outcome.buffer_bytes = channel_bytes(&source->shape);
	return source;
}

/* Each process finds the channel by itself. */
static void watch_timers(void *context, const struct supervised *target)
{
}

static void poll_timers(void *context, int wake_fd, int64_t timeout_ns)
{
	struct timespec timeout = clock_timespec(timeout_ns);
	ppoll(&(struct pollfd){ wake_fd, POLLIN }, 1, &timeout, NULL);
	drain(context);
}

static void stop_timers(void *context)
{
	struct source *source = context;
	struct sampler_outcome *outcome = &source->sampler->outcome;
	drain(source);
	tasks_end_all(&source->sampler->tasks, source->latest);
	outcome->lost_samples = atomic_load(&source->channel->lost);
	if (!atomic_load(&source->channel->images))
		outcome->failure = xstrdup(
			"The timer library did not start in the workload, which may be statically "
			"linked or setuid. Link it dynamically, or sample it with perf events.");
}

static void destroy_timers(void *context)
{
	struct source *source = context;
	for (size_t i = 0; i < source->listing_count; i++)
		text_free(&source->listings[i].text);
	free(source->listings);
	free(source->ready);
	if (source->channel)
		munmap(source->channel, channel_bytes(&source->shape));
	cleanup_close(&source->fd);
	free(source);
}

const struct source_type timer_source = { create_timers, watch_timers, poll_timers, stop_timers,
					  destroy_timers };
