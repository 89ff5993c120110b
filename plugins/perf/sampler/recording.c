#include "plugins/perf/sampler/recording.h"

#include "lib/base/text.h"

static uint32_t number_site(struct capture_execution *execution, struct site *site)
{
	struct module *module = site->module;
	if (!module->number) {
		*ARRAY_ADD(execution->modules, execution->module_count) =
			(struct capture_module){ xstrdup(module->path), xstrdup(module->build_id) };
		module->number = execution->module_count;
	}
	if (!site->number) {
		/* Addresses in the kernel are its secret. */
		uint64_t offset = str_equal(module->path, MODULE_KERNEL) ? 0 : site->offset;
		*ARRAY_ADD(execution->sites, execution->site_count) =
			(struct capture_site){ module->number - 1, offset };
		site->number = execution->site_count;
	}
	return site->number - 1;
}

static void add_sample(void *context, const struct sample *sample)
{
	struct recording *recording = context;
	const struct call_stack *stack = sample->stack;
	for (size_t i = 0; i < stack->depth; i++)
		recording->sites[i] = number_site(&recording->builder.execution, stack->sites[i]);
	const struct capture_stack added = { .sites = recording->sites,
					     .depth = stack->depth,
					     .thread = sample->thread->number,
					     .samples = 1,
					     .weight = (int64_t)sample->weight,
					     .end = stack->end,
					     .guessed = stack->guessed };
	bool is_time = event_is_clock(&recording->sampler->settings.event) &&
		       sample->weight < TIMED_DURATION_LIMIT_NS;
	builder_add(&recording->builder, &added, (int64_t)sample->time, is_time ? added.weight : 0);
	recording->samples++;
	recording->weight += sample->weight;
}

struct recording *recording_new(const struct sampler_settings *settings)
{
	struct recording *recording = xcalloc(1, sizeof *recording);
	recording->sampler = sampler_new(settings, &(struct sink){ recording, add_sample });
	return recording;
}

static void describe_sampling(struct capture_execution *execution, const struct sampler *sampler)
{
	const struct sampler_settings *settings = &sampler->settings;
	const struct sampler_outcome *outcome = &sampler->outcome;
	execution->event = xstrdup(settings->event.name);
	execution->failure = xstrdup(outcome->failure);
	execution->timer = settings->timers;
	execution->kernel = outcome->kernel;
	execution->switches = settings->switches && !settings->timers && !outcome->lost_records &&
			      !outcome->switched_often;
	execution->switched_often = outcome->switched_often;
	execution->ended_tasks = outcome->ended_tasks;
	execution->first_periods_ns = outcome->first_periods_ns;
	execution->stack_bytes = settings->stack_bytes;
	execution->buffer_bytes = outcome->buffer_bytes;
	execution->lost_samples = outcome->lost_samples;
	execution->lost_records = outcome->lost_records;
	execution->throttles = outcome->throttles;
}

static void copy_names(struct capture_execution *execution, const struct modules *modules)
{
	for (const struct module *module = modules->table; module; module = module->hh.next)
		for (const struct site *site = module->sites; site; site = site->hh.next)
			if (site->number)
				execution->sites[site->number - 1].function =
					xstrdup(site->function);
}

void recording_finish(struct recording *recording)
{
	struct capture_execution *execution = &recording->builder.execution;
	builder_finish(&recording->builder);
	const struct sampler *sampler = recording->sampler;
	describe_sampling(execution, sampler);
	copy_names(execution, &sampler->modules);
	for (size_t i = 0; i < sampler->tasks.thread_count; i++) {
		const struct thread *thread = sampler->tasks.threads[i];
		struct capture_thread *kept =
			ARRAY_ADD(execution->threads, execution->thread_count);
		*kept = (struct capture_thread){ .name = xstrdup(thread->name),
						 .program = xstrdup(thread->process->name),
						 .pid = thread->process->pid,
						 .tid = thread->tid,
						 .process = thread->process->number };
		if (execution->switches) {
			kept->running_ns = thread->ns_in[THREAD_RUNNING];
			kept->blocked_ns = thread->ns_in[THREAD_BLOCKED];
			kept->preempted_ns = thread->ns_in[THREAD_PREEMPTED];
		}
	}
}
