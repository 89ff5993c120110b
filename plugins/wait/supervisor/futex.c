#include "plugins/wait/supervisor/futex.h"

#include <linux/futex.h>

#include "lib/base/text.h"
#include "lib/symbol/functions.h"
#include "plugins/wait/supervisor/object_names.h"
#include "plugins/wait/supervisor/system_calls.h"

/* Places in glibc's locks, on 64-bit hosts. */
enum { MUTEX_OWNER = 8, RWLOCK_PHASE_FUTEX = 8, RWLOCK_WRITERS_FUTEX = 12, RWLOCK_WRITER = 24 };
enum { LOCKED_WITH_WAITERS = 2, TELLING_FRAMES = 4 };

struct module_functions {
	const struct module *module;
	struct functions functions;
	UT_hash_handle hh;
};

static const char *function_at(struct prober *prober, const struct site *site)
{
	const struct module *module = site->module;
	uint64_t address;
	if (!module->file.elf || !elf_file_address(&module->file, site->offset, &address))
		return NULL;
	struct module_functions *known;
	HASH_FIND_PTR(prober->functions, &module, known);
	if (!known) {
		known = xcalloc(1, sizeof *known);
		known->module = module;
		functions_read(&known->functions, &module->file, &(struct elf_file){ 0 });
		HASH_ADD_PTR(prober->functions, module, known);
	}
	const struct function_symbol *symbol = functions_find(&known->functions, address);
	return symbol ? symbol->name : NULL;
}

void futex_forget_functions(struct prober *prober)
{
	struct module_functions *item = prober->functions;
	HASH_CLEAR(hh, prober->functions);
	for (struct module_functions *next; item; item = next) {
		next = item->hh.next;
		functions_free(&item->functions);
		free(item);
	}
}

static enum wait_kind kind_by_stack(struct prober *prober)
{
	static const struct {
		const char *prefix;
		enum wait_kind kind;
	} callers[] = {
		{ "lll_lock_wait", WAIT_MUTEX },      { "pthread_mutex_", WAIT_MUTEX },
		{ "pthread_rwlock_", WAIT_RWLOCK },   { "pthread_cond_", WAIT_CONDITION },
		{ "new_sem_wait", WAIT_SEMAPHORE },   { "sem_", WAIT_SEMAPHORE },
		{ "pthread_barrier_", WAIT_BARRIER },
	};
	for (size_t i = 0; i < prober->stack.depth && i < TELLING_FRAMES; i++) {
		const char *name = function_at(prober, prober->stack.sites[i]);
		for (size_t j = 0; name && j < COUNT_OF(callers); j++)
			if (str_starts(name + strspn(name, "_"), callers[j].prefix))
				return callers[j].kind;
	}
	return WAIT_FUTEX;
}

static bool is_lock_wait(int operation, const uint64_t *arguments)
{
	return operation == FUTEX_LOCK_PI ||
	       (operation == FUTEX_WAIT && (uint32_t)arguments[2] == LOCKED_WITH_WAITERS &&
		!arguments[3]);
}

/* A join waits for the kernel to clear a word that holds the other thread's id. */
static bool is_join(const struct task *task, const uint64_t *arguments)
{
	const struct task_files other = task_files_of(task->program->pid, (int)arguments[2]);
	char name[2];
	return !(arguments[1] & FUTEX_PRIVATE_FLAG) && other.tid != task->tid &&
	       task_files_read(&other, "comm", name, sizeof name);
}

void futex_describe(struct prober *prober, struct task *task, const struct system_call *call,
		    struct probe *probe)
{
	const uint64_t *arguments = call->arguments;
	const struct wrapped_call *wrapped = &task->call;
	int operation = (int)arguments[1] & FUTEX_CMD_MASK;
	bool is_realtime = arguments[1] & FUTEX_CLOCK_REALTIME || operation == FUTEX_LOCK_PI;
	if (operation == FUTEX_WAIT)
		probe->timeout_ns = system_call_read_time(task, arguments[3]);
	else
		probe->deadline = system_call_read_deadline(
			task, arguments[3], is_realtime ? CLOCK_REALTIME : CLOCK_MONOTONIC);
	probe->futex = arguments[0];
	if (wrapped->start && probe->futex == wrapped->mutex)
		probe->kind = WAIT_MUTEX;
	else if (wrapped->start && probe->futex - wrapped->object < OBJECT_BYTES)
		probe->kind = wrapped->kind;
	else if (is_join(task, arguments))
		probe->kind = WAIT_THREAD;
	else
		probe->kind =
			is_lock_wait(operation, arguments) ? WAIT_MUTEX : kind_by_stack(prober);

	if (probe->kind == WAIT_RWLOCK)
		probe->futex -= probe->futex % 8 ? RWLOCK_WRITERS_FUTEX : RWLOCK_PHASE_FUTEX;
	if (probe->kind != WAIT_THREAD)
		probe->name = xstrdup(object_name(task->program, probe->kind, probe->futex));
	if (probe->kind == WAIT_THREAD)
		probe->wakers.tid = (int)arguments[2];
	else if (arguments[1] & FUTEX_PRIVATE_FLAG)
		probe->wakers.own_threads = true;
	else
		probe->wakers.any_thread = true;
}

int futex_holder(const struct task *task, const struct probe *probe)
{
	int tid = 0;
	task_files_memory(&task->files,
			  probe->futex + (probe->kind == WAIT_MUTEX ? MUTEX_OWNER : RWLOCK_WRITER),
			  &tid, sizeof tid);
	return tid;
}
