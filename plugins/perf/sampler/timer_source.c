/* Sampling where perf events are denied: the supervisor's end of preload/channel.h. The workload
 * can write anywhere in the channel, so no size or text in it is trusted. */
#include <errno.h>
#include <sys/mman.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "plugins/perf/preload/channel.h"
#include "plugins/perf/sampler/sources.h"

enum { SLOTS_PER_CPU = 128, DRAIN_INTERVAL_MS = 20 };

/* A listing of mappings of which only some pieces have come. */
struct listing {
	int tid;
	struct text text;
};

struct source {
	struct recording *recording;
	struct channel *channel;
	struct channel_shape shape;
	struct ready_slot {
		uint64_t sequence;
		struct slot *slot;
		uint32_t index;
	} * ready;
	struct listing *listings;
	size_t listing_count;
	uint64_t drains;
};

static struct thread *thread_of(struct source *source, const struct slot *slot)
{
	struct tasks *tasks = &source->recording->tasks;
	struct thread *thread = tasks_thread(tasks, slot->pid, slot->pid);
	if (thread->process->image != slot->image)
		tasks_exec(tasks, slot->pid, slot->program, 0)->process->image = slot->image;
	thread = tasks_thread(tasks, slot->pid, slot->tid);
	thread_rename(thread, slot->thread_name);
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
		space_read_maps(&thread_of(source, slot)->process->space, text->data);
		text_free(text);
	}
}

static void take(struct source *source, const struct slot *slot)
{
	size_t size = slot->size;
	if (size > source->shape.data_bytes)
		return;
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
	recording_add(source->recording, &(struct sample){ .thread = thread,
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

static struct channel_shape choose_shape(const struct settings *settings)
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
	/* A program built with AddressSanitizer would refuse to start behind another library. */
	const char *given = getenv("ASAN_OPTIONS");
	AUTO_FREE char *options = xasprintf("verify_asan_link_order=0:%s", given ? given : "");
	setenv("ASAN_OPTIONS", options, 1);
	return true;
}

void record_with_timers(struct recording *recording, const struct settings *settings,
			struct supervised *child)
{
	struct capture_execution *execution = &recording->execution;
	struct source source = { .recording = recording, .shape = choose_shape(settings) };
	AUTO_CLOSE int fd = memfd_create("profrun-samples", MFD_CLOEXEC);
	execution->timer = execution->kernel = true;
	if (!open_channel(&source, fd))
		execution->failure =
			xasprintf("No shared memory could be had for samples: %s. Check "
				  "the limits on memory and file size.",
				  strerror(errno));
	watch_start(child, settings->command, NULL, NULL);
	supervise_release(child);
	if (!source.channel)
		return;

	source.ready = xcalloc(source.shape.slot_count, sizeof *source.ready);
	for (bool ended = false; !ended; drain(&source))
		ended = supervise_wait(child, DRAIN_INTERVAL_MS * NS_PER_MS);
	execution->lost_samples = atomic_load(&source.channel->lost);
	execution->buffer_bytes = channel_bytes(&source.shape);
	if (!atomic_load(&source.channel->images))
		execution->failure = xstrdup(
			"The timer library did not start in the workload, which may be statically "
			"linked or setuid. Link it dynamically, or sample it with perf events.");
	for (size_t i = 0; i < source.listing_count; i++)
		text_free(&source.listings[i].text);
	free(source.listings);
	free(source.ready);
	munmap(source.channel, channel_bytes(&source.shape));
}
