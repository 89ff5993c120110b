#include "plugins/wait/supervisor/follower.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"

#include "plugins/wait/supervisor/polling.h"

enum {
	SAMPLED_STACK_BYTES = 32 << 10,
	RATION = 25, /* ticks grow longer so as to take no more than one part in so many of a CPU */
};

#define LONGEST_TICK_NS (50 * NS_PER_MS)

static void take_sample(void *context, const struct sample *sample)
{
	struct model *model = context;
	uint32_t stack = recorder_stack(&model->recorder, sample->stack);
	struct timed_event *event =
		model_add(model, CHANGE_SAMPLE, sample->thread->tid, sample->time);
	event->sample.stack = stack;
	event->sample.weight = sample->weight < UINT32_MAX ? sample->weight : UINT32_MAX;
}

static void take_state(void *context, struct thread *thread, enum thread_state next, uint64_t time)
{
	if (next != THREAD_UNWATCHED)
		model_add(context, CHANGE_STATE, thread->tid, time)->state = next;
}

static void take_task(void *context, struct thread *thread, enum task_change change, uint64_t time)
{
	static const enum change changes[] = { [TASK_START] = CHANGE_START,
					       [TASK_EXEC] = CHANGE_EXEC,
					       [TASK_RENAME] = CHANGE_RENAME,
					       [TASK_EXIT] = CHANGE_EXIT };
	struct timed_event *event = model_add(context, changes[change], thread->tid, time);
	event->task.pid = thread->process->pid;
	event->task.creator = thread->parent ? thread->parent->tid : 0;
	event->task.space = &thread->process->space;
	memcpy(event->task.name, thread->name, sizeof event->task.name);
}

struct follower *follower_new(const struct follower_settings *settings, FILE *intervals)
{
	struct follower *follower = xcalloc(1, sizeof *follower);
	struct model *model = &follower->model;
	model->is_polled = !settings->has_events || settings->switches == SWITCHES_NEVER;
	struct sampler_settings sampling = { .frequency = settings->frequency,
					     .stack_bytes = SAMPLED_STACK_BYTES,
					     .kernel = true,
					     .switches = !model->is_polled,
					     .timers = !settings->has_events,
					     .adapts = settings->switches == SWITCHES_AUTO,
					     .copies_folder = settings->modules };
	const struct sink sink = { model, take_sample, model->is_polled ? NULL : take_state,
				   settings->has_events ? take_task : NULL };
	event_find("task-clock", &sampling.event, NULL);
	follower->settings = *settings;
	follower->sampler = sampler_new(&sampling, &sink);
	follower->prober.model = model;
	model->modules = &follower->sampler->modules;
	model->recorder.intervals = intervals;
	log_start(&model->recorder.log);
	calls_open(&follower->calls);
	return follower;
}

/* Whatever happened before `now` is in some source by the time that it is drained. */
static bool tick(struct follower *follower, struct supervised *target)
{
	struct model *model = &follower->model;
	bool has_events = follower->settings.has_events;

	model->gap_ns = clock_monotonic_ns() - follower->last_tick;
	if (model->is_polled)
		polling_look(&follower->prober);
	int64_t now = clock_monotonic_ns();
	model->recorder.log.totals.polled_ns += model->is_polled ? now - follower->last_tick : 0;
	follower->last_tick = now;
	calls_drain(&follower->calls, model);
	bool has_ended = sampler_poll(follower->sampler, target, 0);
	if (model->is_polled)
		polling_add_states(model, now, !has_events);
	if (!has_events)
		discovery_search(&follower->discovery, model, now - model->gap_ns / 2);
	wakings_drain(&follower->wakings, model);
	model_advance(model, now);
	if (!model->is_polled)
		probe_new_waits(&follower->prober);
	probe_holders_and_commands(&follower->prober);
	if (follower->sampler->outcome.switched_often) {
		wakings_close(&follower->wakings);
		model->has_wakings = false;
		model->is_polled = true;
	}
	return has_ended;
}

/* Ticks vary in length, or they would keep step with a workload's own rhythm. */
static int64_t next_gap_ns(struct follower *follower)
{
	int64_t mean_ns = RATION * follower->cost_ns;
	mean_ns = mean_ns < LONGEST_TICK_NS ? mean_ns : LONGEST_TICK_NS;
	mean_ns = mean_ns > follower->settings.tick_ns ? mean_ns : follower->settings.tick_ns;
	follower->random += UINT32_C(0x9e3779b9);
	return mean_ns * 3 / 4 + (mean_ns * (uint32_t)follower->random >> 33);
}

/* Since Linux 6.12 anyone may ask for short time slices, and then gets a CPU promptly on a busy
 * machine, but no more of it. The workload has been forked already, so it keeps its own. */
static void ask_for_prompt_ticks(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice_ns, deadline, period;
	} wish = { sizeof wish, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
		   .slice_ns = 200 * NS_PER_US };
	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &wish, 0);
}

static void start(struct follower *follower, struct supervised *target)
{
	struct model *model = &follower->model;
	sampler_watch(follower->sampler, target);
	if (!model->is_polled)
		wakings_open(&follower->wakings, target);
	model->has_wakings = model->recorder.log.totals.has_wakings = follower->wakings.is_open;
	follower->last_tick = clock_monotonic_ns();
	if (!follower->settings.has_events)
		discovery_add_root(model, target->pid, follower->last_tick);
	ask_for_prompt_ticks();
	supervise_release(target);
}

static void finish(struct follower *follower, struct supervised *target)
{
	struct log *log = &follower->model.recorder.log;
	const struct sampler_outcome *outcome = &follower->sampler->outcome;
	tick(follower, target);
	model_finish(&follower->model, follower->last_tick);
	sampler_stop(follower->sampler);
	recorder_finish(&follower->model.recorder);
	log->totals.has_events = follower->settings.has_events;
	log->totals.has_kernel_samples = outcome->kernel;
	log->totals.lost_records = outcome->lost_records;
	if (follower->settings.has_events)
		log->failure = xstrdup(outcome->failure);
}

void follower_follow(struct follower *follower, struct supervised *target)
{
	start(follower, target);
	int64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	do {
		/* Reading a new program's files costs much once, which says nothing of the next
		 * tick. */
		int64_t before_ns = used_ns;
		used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		int64_t limit_ns = 2 * follower->cost_ns + follower->settings.tick_ns / RATION;
		int64_t cost_ns = used_ns - before_ns < limit_ns ? used_ns - before_ns : limit_ns;
		follower->cost_ns += (cost_ns - follower->cost_ns) / 16;
		supervise_wait(target, next_gap_ns(follower));
	} while (!tick(follower, target));
	finish(follower, target);
}

void follower_free(struct follower *follower)
{
	calls_close(&follower->calls);
	wakings_close(&follower->wakings);
	prober_free(&follower->prober);
	model_free(&follower->model);
	sampler_free(follower->sampler);
	free(follower);
}
