#include "plugins/perf/sampler/recording.h"

#include <sys/stat.h>

#include "lib/base/text.h"
#include "plugins/perf/preload/channel.h"
#include "plugins/perf/sampler/jit_map.h"

/* A stack's key is these words, and then its sites. */
enum { KEY_THREAD, KEY_END, KEY_GUESSED, KEY_SITES };

struct known_stack {
	size_t index;
	UT_hash_handle hh;
	uint32_t key[];
};

struct recording *recording_new(void)
{
	struct recording *recording = xcalloc(1, sizeof *recording);
	recording->tasks.modules = &recording->modules;
	recording->key = xcalloc(KEY_SITES + CAPTURE_DEPTH_LIMIT, sizeof *recording->key);
	recording->started = time(NULL);
	return recording;
}

static uint32_t number_site(struct capture_execution *execution, struct site *site)
{
	struct module *module = site->module;
	if (!module->number) {
		*ARRAY_ADD(execution->modules, execution->module_count) =
			(struct capture_module){ xstrdup(module->path), xstrdup(module->build_id) };
		module->number = execution->module_count;
	}
	if (!site->number) {
		*ARRAY_ADD(execution->sites, execution->site_count) =
			(struct capture_site){ module->number - 1, site->offset };
		site->number = execution->site_count;
	}
	return site->number - 1;
}

static struct capture_stack *find_stack(struct recording *recording, const struct thread *thread)
{
	struct capture_execution *execution = &recording->execution;
	const struct call_stack *stack = &recording->stack;
	uint32_t *key = recording->key;
	key[KEY_THREAD] = thread->number;
	key[KEY_END] = stack->end;
	key[KEY_GUESSED] = stack->guessed;
	for (size_t i = 0; i < stack->depth; i++)
		key[KEY_SITES + i] = number_site(execution, stack->sites[i]);
	size_t site_bytes = stack->depth * sizeof *key,
	       bytes = site_bytes + KEY_SITES * sizeof *key;

	struct known_stack *known;
	HASH_FIND(hh, recording->known, key, bytes, known);
	if (known)
		return &execution->stacks[known->index];
	known = xcalloc(1, sizeof *known + bytes);
	known->index = execution->stack_count;
	memcpy(known->key, key, bytes);
	HASH_ADD(hh, recording->known, key, bytes, known);
	struct capture_stack *added = ARRAY_ADD(execution->stacks, execution->stack_count);
	*added = (struct capture_stack){
		.sites = memcpy(xmalloc(site_bytes), key + KEY_SITES, site_bytes),
		.depth = stack->depth,
		.thread = thread->number,
		.end = stack->end,
		.guessed = stack->guessed,
	};
	return added;
}

static void push_named(struct recording *recording, const char *name)
{
	struct module *module = modules_get(&recording->modules, name, NULL, 0);
	recording->stack.sites[recording->stack.depth++] = module_site(module, 0);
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

static void build_stack(struct recording *recording, const struct sample *sample)
{
	struct call_stack *stack = &recording->stack;
	struct space *space = &sample->thread->process->space;
	struct site *leaf = sample->snapshot
				    ? space_site(space, sample->snapshot->registers[REGISTER_PC])
				    : NULL;
	stack->depth = 0;
	stack->guessed = false;
	/* Inside exec and exit a thread has no program, so the kernel is all of its stack. */
	stack->end = sample->in_kernel && !leaf ? STACK_ROOT : STACK_NO_RULE;
	if (sample->in_kernel)
		push_named(recording, MODULE_KERNEL);
	else if (!leaf)
		push_named(recording, MODULE_UNKNOWN);
	if (leaf && sample->foreign)
		stack->sites[stack->depth++] = leaf;
	else if (leaf)
		unwind(space, sample->snapshot, stack);
	if (recording->execution.timer)
		drop_own_callers(stack);
}

void recording_add(struct recording *recording, const struct sample *sample)
{
	build_stack(recording, sample);
	struct capture_stack *sums = find_stack(recording, sample->thread);
	sums->samples++;
	sums->weight += sample->weight;
	recording->samples++;
	sample->thread->process->is_bare_fork = false;
}

/* Anyone can write in /tmp, and an earlier process with this id may have left its map there. */
static bool is_workloads_file(const char *path, time_t started)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       status.st_mtime >= started - 1 && (status.st_uid == geteuid() || geteuid() == 0);
}

static void name_generated_code(struct recording *recording, const struct module *module)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", module->jit_pid);
	if (!is_workloads_file(path, recording->started))
		return;
	AUTO_FREE struct jit_address *addresses = NULL;
	size_t count = 0;
	for (const struct site *site = module->sites; site; site = site->hh.next)
		if (site->number)
			*ARRAY_ADD(addresses, count) = (struct jit_address){
				site->offset, &recording->execution.sites[site->number - 1].function
			};
	jit_map_name(path, addresses, count);
}

void recording_finish(struct recording *recording)
{
	struct capture_execution *execution = &recording->execution;
	for (struct module *module = recording->modules.table; module; module = module->hh.next)
		if (module->jit_pid && module->number)
			name_generated_code(recording, module);
	for (size_t i = 0; i < recording->tasks.thread_count; i++) {
		const struct thread *thread = recording->tasks.threads[i];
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

void recording_free(struct recording *recording)
{
	struct known_stack *known = recording->known;
	HASH_CLEAR(hh, recording->known);
	for (struct known_stack *next; known; known = next) {
		next = known->hh.next;
		free(known);
	}
	tasks_free(&recording->tasks);
	modules_free(&recording->modules);
	capture_execution_free(&recording->execution);
	free(recording->key);
	free(recording);
}
