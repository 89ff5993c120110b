#include "core/process/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <uthash.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/proc/status.h"
#include "lib/proc/tree.h"

#define SHORTEST_PAUSE_NS (2 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_S
enum { PAUSE_PER_COST = 3, PROC_FILE_LIMIT = 1 << 16 };

struct seen_process {
	int pid;
	int64_t cpu_ns;
	bool has_own_memory;
	UT_hash_handle hh;
};

/* Proportional sizes: a page that N processes map counts 1/N in each. */
struct memory {
	int64_t anonymous, files;
	int64_t whole_files; /* not proportional */
};

static int64_t larger(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static const struct process_stat *parent_of(const struct tree *tree, size_t child)
{
	for (size_t i = 0; i < child; i++)
		if (tree->processes[i].pid == tree->processes[child].parent)
			return &tree->processes[i];
	return NULL;
}

static void note_cpu(struct survey *survey, int pid)
{
	struct seen_process *seen;
	HASH_FIND_INT(survey->seen, &pid, seen);
	if (!seen) {
		seen = xcalloc(1, sizeof *seen);
		seen->pid = pid;
		HASH_ADD_INT(survey->seen, pid, seen);
	}
	int64_t more = larger(process_cpu_ns(pid) - seen->cpu_ns, 0);
	seen->cpu_ns += more;
	survey->seen_cpu_ns += more;
}

static void note_processes(struct survey *survey, const struct tree *tree)
{
	int64_t pages = 0, largest = 0;
	for (size_t i = 0; i < tree->count; i++) {
		const struct process_stat *process = &tree->processes[i],
					  *parent = parent_of(tree, i);
		note_cpu(survey, process->pid);
		survey->ignored_child |= parent && parent->ignores_sigchld;
		survey->may_ignore_child |= process->ignores_sigchld;
		pages += process->resident_pages;
		largest = larger(largest, process->resident_pages);
	}
	survey->several_processes = HASH_COUNT(survey->seen) > 1;
	survey->beside_largest_bytes =
		larger(survey->beside_largest_bytes, (pages - largest) * getpagesize());
}

static bool borrows_memory(struct survey *survey, const struct process_stat *process)
{
	struct seen_process *seen;
	HASH_FIND_INT(survey->seen, &process->pid, seen);
	if (process->has_execed || (seen && seen->has_own_memory))
		return false;
	struct process_status status;
	if (process_find(process->pid, &status) && process_borrows_memory(&status))
		return true;
	if (seen)
		seen->has_own_memory = true;
	return false;
}

static int64_t bytes_after(const struct text *content, const char *label)
{
	return proc_field(content, label) * 1024;
}

/* False if it may not be read. A process that calls exec between our open and read has none. */
static bool read_memory(int pid, struct memory *memory)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/smaps_rollup", pid);
	AUTO_TEXT struct text content = { 0 };
	if (!file_read(path, PROC_FILE_LIMIT, &content, NULL)) {
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
		return fd >= 0 || errno == ESRCH;
	}
	memory->files = bytes_after(&content, "\nPss_File:"); /* since Linux 5.3 */
	memory->anonymous = bytes_after(&content, "\nPss:") - memory->files;
	AUTO_FREE char *status = xasprintf("/proc/%d/status", pid);
	if (memory->files && file_read(status, PROC_FILE_LIMIT, &content, NULL))
		memory->whole_files = bytes_after(&content, "\nRssFile:");
	return true;
}

/* One that ended or called exec during the look has passed its share of pages on to the others. */
static bool is_unchanged(const struct process_stat *process)
{
	struct process_stat now;
	return process_read(process->pid, &now) && !now.exiting &&
	       now.has_execed == process->has_execed;
}

/* Programs outside the tree map the same libraries, and would take a share of them. So files count
 * at least as much as any one process has of them. */
static void note_memory(struct survey *survey, const struct tree *tree)
{
	AUTO_FREE struct memory *each = xcalloc(tree->count, sizeof *each);
	struct migration before = migration_read();
	for (size_t i = 0; i < tree->count; i++) {
		const struct process_stat *process = &tree->processes[i];
		if (!borrows_memory(survey, process) && !read_memory(process->pid, &each[i]))
			survey->memory_hidden |= is_unchanged(process);
	}
	int64_t moving_pages = migration_between(before, migration_read());
	struct memory all = { 0 };
	for (size_t i = 0; i < tree->count; i++) {
		if (!is_unchanged(&tree->processes[i]))
			continue;
		all.anonymous += each[i].anonymous;
		all.files += each[i].files;
		all.whole_files = larger(all.whole_files, each[i].whole_files);
	}
	shared_peak_add(&survey->peak, all.anonymous + larger(all.files, all.whole_files),
			tree->count, moving_pages);
}

/* Once main has called pthread_exit, a process shows its memory only through another thread. */
static void look_through_live_thread(struct process_stat *process)
{
	struct process_status status;
	if (process->state == 'Z' && process->thread_count > 1 &&
	    process_find(process->pid, &status))
		process_read(status.task, process);
}

static int64_t resident_bytes(const struct tree *tree)
{
	int64_t pages = 0;
	for (size_t i = 0; i < tree->count; i++)
		pages += tree->processes[i].resident_pages;
	return pages * getpagesize();
}

void survey_look(struct survey *survey, int root)
{
	int64_t now = clock_monotonic_ns();
	if (!survey->started_ns) {
		survey->started_ns = now;
		survey->next_look_ns = now + SHORTEST_PAUSE_NS;
	}
	if (now < survey->next_look_ns)
		return;
	int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	AUTO_TREE struct tree tree = tree_list(root);
	note_processes(survey, &tree);
	for (size_t i = 0; survey->with_memory && i < tree.count; i++)
		look_through_live_thread(&tree.processes[i]);
	/* The kernel knows the peak of a process that is alone. */
	if (survey->with_memory && survey->several_processes &&
	    resident_bytes(&tree) > survey->peak.bytes)
		note_memory(survey, &tree);
	cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;

	int64_t age = now - survey->started_ns;
	/* A child that came and went between two looks would leave no trace. */
	bool keeps_watch =
		survey->with_memory || (survey->may_ignore_child && !survey->ignored_child);
	int64_t pause = keeps_watch ? larger(SHORTEST_PAUSE_NS, PAUSE_PER_COST * cost_ns)
			: age < LONGEST_PAUSE_NS ? 2 * age
						 : larger(LONGEST_PAUSE_NS, 1000 * cost_ns);
	survey->next_look_ns = clock_monotonic_ns() + pause;
}

bool survey_saw_more(const struct survey *survey, int64_t reaped_cpu_ns)
{
	/* wait4 rounds each process down to a microsecond, and may come just before its very end.
	 */
	int64_t slack_ns = 2 * NS_PER_MS + reaped_cpu_ns / 100;
	return survey->ignored_child ||
	       (survey->several_processes && survey->seen_cpu_ns > reaped_cpu_ns + slack_ns);
}

void survey_free(struct survey *survey)
{
	struct seen_process *seen = survey->seen;
	HASH_CLEAR(hh, survey->seen);
	for (struct seen_process *next; seen; seen = next) {
		next = seen->hh.next;
		free(seen);
	}
}

static void add_reaped(struct tree_cpu *cpu, const struct process_stat *process)
{
	cpu->user_ticks += process->children_user_ticks;
	cpu->system_ticks += process->children_system_ticks;
	cpu->total_ns += (process->children_user_ticks + process->children_system_ticks) *
			 (NS_PER_S / sysconf(_SC_CLK_TCK));
}

struct tree_cpu survey_cpu(int root, bool with_those_reaped_by_root)
{
	struct tree_cpu cpu = { 0 };
	struct process_stat own;
	if (with_those_reaped_by_root && process_read(root, &own))
		add_reaped(&cpu, &own);
	AUTO_TREE struct tree tree = tree_list(root);
	for (size_t i = 0; i < tree.count; i++) {
		const struct process_stat *process = &tree.processes[i];
		cpu.total_ns += larger(process_cpu_ns(process->pid), 0);
		cpu.user_ticks += process->user_ticks;
		cpu.system_ticks += process->system_ticks;
		add_reaped(&cpu, process);
	}
	return cpu;
}

bool survey_finds_seccomp(int root)
{
	size_t count;
	AUTO_FREE struct thread_id *threads = tree_threads(root, &count);
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *path =
			xasprintf("/proc/%d/task/%d/status", threads[i].pid, threads[i].tid);
		AUTO_TEXT struct text status = { 0 };
		file_read(path, PROC_FILE_LIMIT, &status, NULL);
		if (proc_field(&status, "\nSeccomp:"))
			return true;
	}
	return false;
}
