#include "plugins/wait/supervisor/calls.h"

#include <sys/mman.h>

#include "lib/base/clock.h"

void calls_open(struct calls *calls)
{
	*calls = (struct calls){ .fd = memfd_create("profrun-wait", MFD_CLOEXEC) };
	if (calls->fd < 0 || ftruncate(calls->fd, sizeof *calls->channel) != 0)
		return;
	void *memory = mmap(NULL, sizeof *calls->channel, PROT_READ | PROT_WRITE, MAP_SHARED,
			    calls->fd, 0);
	if (memory == MAP_FAILED)
		return;
	calls->channel = memory;
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", getpid(), calls->fd);
	setenv(CALLS_VARIABLE, path, 1);
}

static void take(struct model *model, struct call_message message, int64_t now)
{
	if (message.step > CALL_CREATES || message.kind >= WAIT_KIND_COUNT || message.time > now ||
	    (!message.object && message.step != CALL_ENDS && message.step != CALL_CREATES))
		return;
	struct task *task = model->is_polled ? model_task(model, message.tid) : NULL;
	if (task && !task->polled.awake_at && message.time > task->polled.time)
		task->polled.awake_at = message.time;
	if (task) {
		task->polled.last_message = message.time;
		task->polled.has_begun_wait = message.step == CALL_BEGINS;
	}
	if (message.step != CALL_CREATES)
		model_add(model, CHANGE_CALL, message.tid, message.time)->call = message;
	else if (task)
		task->polled.created_at = message.time;
}

/* A call whose end was lost would lend its name to later waits. */
static void forget_calls(struct model *model)
{
	for (struct task *task = model->live; task; task = task->hh.next)
		task->call.start = 0;
}

void calls_drain(struct calls *calls, struct model *model)
{
	struct call_channel *channel = calls->channel;
	if (!channel)
		return;
	uint64_t head = atomic_load(&channel->head);
	if (head - calls->tail > CALLS_RING_SIZE) {
		calls->tail = head;
		forget_calls(model);
	}
	for (; calls->tail != head; calls->tail++) {
		size_t slot = calls->tail % CALLS_RING_SIZE;
		bool is_written = atomic_load(&channel->ring[slot].sequence) == calls->tail + 1;
		/* A writer gets one tick to finish. After that it has been stopped or killed. */
		calls->is_stalled = !is_written && !calls->is_stalled;
		if (calls->is_stalled)
			return;
		if (is_written)
			take(model, channel->ring[slot].message, clock_monotonic_ns());
	}
}

void calls_close(struct calls *calls)
{
	if (calls->channel)
		munmap(calls->channel, sizeof *calls->channel);
	cleanup_close(&calls->fd);
}
