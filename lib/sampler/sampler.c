#include <linux/perf_event.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/sampler/sources.h"
#include "lib/sampler/timer/channel.h"

/* A file is opened when its mapping is reported, which must be while the process still has it. */
#define LONGEST_WAIT_NS (5 * NS_PER_MS)

static void drop_failed_source(struct sampler *sampler)
{
	if (sampler->source && sampler->outcome.failure)
		sampler->type->destroy(STEAL(sampler->source));
}

struct sampler *sampler_new(const struct sampler_settings *settings, const struct sink *sink)
{
	struct sampler *sampler = xcalloc(1, sizeof *sampler);
	sampler->settings = *settings;
	if (!settings->period && event_is_clock(&settings->event))
		sampler->settings.period = NS_PER_S / settings->frequency;
	sampler->sink = *sink;
	sampler->tasks = (struct tasks){ .modules = &sampler->modules,
					 .sink = &sampler->sink,
					 .window = settings->window };
	sampler->modules = (struct modules){ time(NULL), settings->copies_folder };
	sampler->kernel = modules_get_named(&sampler->modules, MODULE_KERNEL, 0);
	sampler->unknown = modules_get_named(&sampler->modules, MODULE_UNKNOWN, 0);
	sampler->type = settings->timers ? &timer_source : &event_source;
	sampler->source = sampler->type->create(sampler);
	drop_failed_source(sampler);
	return sampler;
}

void sampler_watch(struct sampler *sampler, const struct supervised *target)
{
	if (sampler->source)
		sampler->type->watch(sampler->source, target);
	drop_failed_source(sampler);
}

bool sampler_poll(struct sampler *sampler, struct supervised *target, int64_t timeout_ns)
{
	if (!sampler->source)
		return supervise_wait(target, timeout_ns);
	if (timeout_ns < 0 || timeout_ns > LONGEST_WAIT_NS)
		timeout_ns = LONGEST_WAIT_NS;
	sampler->type->poll(sampler->source, target->event_fd, timeout_ns);
	return supervise_wait(target, 0);
}

void sampler_stop(struct sampler *sampler)
{
	if (!sampler->source)
		return;
	sampler->type->stop(sampler->source);
	sampler->type->destroy(STEAL(sampler->source));
	modules_finish(&sampler->modules);
}

void sampler_free(struct sampler *sampler)
{
	tasks_free(&sampler->tasks);
	modules_free(&sampler->modules);
	free(sampler->outcome.failure);
	free(sampler);
}

static void push_kernel(struct sampler *sampler, const struct raw_sample *raw)
{
	struct call_stack *stack = &sampler->stack;
	if (raw->kernel_depth)
		kernel_map_start(&sampler->modules.kernel_map, sampler->settings.kernel_map_path);
	for (size_t i = 0; i < raw->kernel_depth && stack->depth < UNWIND_DEPTH_LIMIT / 2; i++) {
		if (raw->kernel_frames[i] >= (uint64_t)PERF_CONTEXT_MAX)
			continue; /* a marker */
		uint64_t address = raw->kernel_frames[i] - (stack->depth > 0);
		stack->sites[stack->depth++] = module_site(sampler->kernel, address);
	}
	if (!stack->depth)
		stack->sites[stack->depth++] = module_site(sampler->kernel, 0);
}

/* The timer library's wrappers are no part of the program. Time in one stays visible. */
static void drop_own_callers(struct call_stack *stack)
{
	size_t kept = 1;
	for (size_t i = 1; i < stack->depth; i++)
		if (!str_ends(stack->sites[i]->module->path, "/" TIMER_LIBRARY))
			stack->sites[kept++] = stack->sites[i];
	stack->depth = kept;
}

static void build_stack(struct sampler *sampler, const struct raw_sample *raw)
{
	struct call_stack *stack = &sampler->stack;
	struct space *space = &raw->thread->process->space;
	struct site *leaf =
		raw->snapshot ? space_site(space, raw->snapshot->registers[REGISTER_PC]) : NULL;
	stack->depth = 0;
	stack->guessed = false;
	/* Inside exec and exit a thread has no program, so the kernel is all of its stack. */
	stack->end = raw->in_kernel && !leaf ? STACK_ROOT : STACK_NO_RULE;
	if (raw->in_kernel)
		push_kernel(sampler, raw);
	else if (!leaf)
		stack->sites[stack->depth++] = module_site(sampler->unknown, 0);
	if (leaf && raw->foreign)
		stack->sites[stack->depth++] = leaf;
	else if (leaf)
		unwind(space, raw->snapshot, stack);
	if (sampler->settings.timers)
		drop_own_callers(stack);
}

bool sampler_wants(const struct sampler *sampler, uint64_t time)
{
	const struct load_window *window = sampler->settings.window;
	return !window || load_window_phase(window, (int64_t)time) == LOAD_RUNNING;
}

int64_t sampler_real_time(uint64_t time)
{
	int64_t age_ns = clock_monotonic_ns() - (int64_t)time;
	return clock_unix_ns() - age_ns;
}

void sampler_deliver(struct sampler *sampler, const struct raw_sample *raw)
{
	raw->thread->process->is_bare_fork = false;
	if (!sampler->sink.sample || !sampler_wants(sampler, raw->time))
		return;
	build_stack(sampler, raw);
	sampler->sink.sample(sampler->sink.context,
			     &(struct sample){ raw->thread, raw->time, raw->weight, raw->in_kernel,
					       &sampler->stack });
}
