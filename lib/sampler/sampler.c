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
	sampler->tasks = (struct tasks){ .modules = &sampler->modules, .sink = &sampler->sink };
	sampler->modules.started = time(NULL);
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

static void push_named(struct sampler *sampler, const char *name)
{
	struct module *module = modules_get(&sampler->modules, name, NULL, 0);
	sampler->stack.sites[sampler->stack.depth++] = module_site(module, 0);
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
		push_named(sampler, MODULE_KERNEL);
	else if (!leaf)
		push_named(sampler, MODULE_UNKNOWN);
	if (leaf && raw->foreign)
		stack->sites[stack->depth++] = leaf;
	else if (leaf)
		unwind(space, raw->snapshot, stack);
	if (sampler->settings.timers)
		drop_own_callers(stack);
}

void sampler_deliver(struct sampler *sampler, const struct raw_sample *raw)
{
	raw->thread->process->is_bare_fork = false;
	if (!sampler->sink.sample)
		return;
	build_stack(sampler, raw);
	sampler->sink.sample(sampler->sink.context,
			     &(struct sample){ raw->thread, raw->time, raw->weight, raw->in_kernel,
					       &sampler->stack });
}
