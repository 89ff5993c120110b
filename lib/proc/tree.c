#include "lib/proc/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
	STAT_PARENT = 4,
	STAT_SESSION = 6,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS,
	STAT_CHILDREN_MINOR_FAULTS,
	STAT_MAJOR_FAULTS,
	STAT_CHILDREN_MAJOR_FAULTS,
	STAT_USER,
	STAT_SYSTEM,
	STAT_CHILDREN_USER,
	STAT_CHILDREN_SYSTEM,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_RESIDENT = 24,
	STAT_IGNORED = 33,
};
enum { FLAG_EXITING = 0x4, FLAG_FORKED_ONLY = 0x40 }; /* PF_EXITING and PF_FORKNOEXEC */

static bool read_stat(const char *path, struct process_stat *process)
{
	char line[1024];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	ssize_t length = read(fd, line, sizeof line - 1);
	close(fd);
	line[length > 0 ? length : 0] = '\0';

	/* The name may hold spaces and brackets of its own. */
	char *name = strchr(line, '('), *end = strrchr(line, ')');
	if (!name || !end || strlen(end) < 5)
		return false;
	int64_t fields[STAT_IGNORED + 1];
	char *next = end + 3;
	for (int i = STAT_PARENT; i <= STAT_IGNORED; i++)
		fields[i] = strtoll(next, &next, 10);
	*process = (struct process_stat){
		.pid = (int)strtol(line, NULL, 10),
		.parent = (int)fields[STAT_PARENT],
		.session = (int)fields[STAT_SESSION],
		.thread_count = (int)fields[STAT_THREADS],
		.state = end[2],
		.exiting = fields[STAT_FLAGS] & FLAG_EXITING,
		.has_execed = !(fields[STAT_FLAGS] & FLAG_FORKED_ONLY),
		.ignores_sigchld = fields[STAT_IGNORED] & (1 << (SIGCHLD - 1)),
		.start_ticks = fields[STAT_START],
		.user_ticks = fields[STAT_USER],
		.system_ticks = fields[STAT_SYSTEM],
		.children_user_ticks = fields[STAT_CHILDREN_USER],
		.children_system_ticks = fields[STAT_CHILDREN_SYSTEM],
		.minor_faults = fields[STAT_MINOR_FAULTS] + fields[STAT_CHILDREN_MINOR_FAULTS],
		.major_faults = fields[STAT_MAJOR_FAULTS] + fields[STAT_CHILDREN_MAJOR_FAULTS],
		.children_minor_faults = fields[STAT_CHILDREN_MINOR_FAULTS],
		.resident_pages = fields[STAT_RESIDENT],
	};
	snprintf(process->name, sizeof process->name, "%.*s", (int)(end - name - 1), name + 1);
	return true;
}

bool process_read(int pid, struct process_stat *process)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/%d/stat", pid);
	return read_stat(path, process);
}

bool thread_read(int pid, int tid, struct process_stat *thread)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, tid);
	return read_stat(path, thread);
}

int64_t process_cpu_ns(int pid)
{
	clockid_t clock;
	struct timespec used;
	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
		return -1;
	return used.tv_sec * NS_PER_S + used.tv_nsec;
}

/* The next entry that is a number, or 0. Closes the folder at its end. */
static int next_id(DIR *folder)
{
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		int id = (int)strtol(entry->d_name, NULL, 10);
		if (id > 0)
			return id;
	}
	if (folder)
		closedir(folder);
	return 0;
}

static DIR *open_threads(int pid)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/%d/task", pid);
	return opendir(path);
}

static void add_process(struct tree *tree, int pid)
{
	enum { STEP = 64 };
	if (tree->count % STEP == 0) {
		struct process_stat *grown =
			reallocarray(tree->processes, tree->count + STEP, sizeof *grown);
		if (!grown)
			return;
		tree->processes = grown;
	}
	tree->count += process_read(pid, &tree->processes[tree->count]);
}

/* Moves the children of `parent` to just after the `found` processes, and gives the new number. */
static size_t gather_children(struct tree *all, size_t found, int parent)
{
	for (size_t i = found; i < all->count; i++) {
		if (all->processes[i].parent == parent) {
			struct process_stat child = all->processes[i];
			all->processes[i] = all->processes[found];
			all->processes[found++] = child;
		}
	}
	return found;
}

struct tree tree_scan(int root)
{
	struct tree all = { 0 };
	DIR *proc = opendir("/proc");
	for (int pid; (pid = next_id(proc));)
		add_process(&all, pid);
	size_t found = gather_children(&all, 0, root);
	for (size_t i = 0; i < found; i++)
		found = gather_children(&all, found, all.processes[i].pid);
	all.count = found;
	return all;
}

/* Each thread has children of its own. False if the kernel lists none of them. */
static bool add_children(struct tree *tree, int pid)
{
	bool listed = false;
	DIR *threads = open_threads(pid);
	for (int thread; (thread = next_id(threads));) {
		char path[64], child[16];
		snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
		FILE *children = fopen(path, "re");
		if (!children)
			continue;
		while (fscanf(children, "%15s", child) == 1)
			add_process(tree, (int)strtol(child, NULL, 10));
		fclose(children);
		listed = true;
	}
	return listed;
}

struct tree tree_list(int root)
{
	struct tree tree = { 0 };
	if (!add_children(&tree, root))
		return tree_scan(root);
	for (size_t i = 0; i < tree.count; i++)
		add_children(&tree, tree.processes[i].pid);
	return tree;
}

void tree_free(struct tree *tree)
{
	free(tree->processes);
}

static void add_threads(struct thread_id **ids, size_t *count, int pid)
{
	enum { STEP = 256 };
	DIR *threads = open_threads(pid);
	for (int tid; (tid = next_id(threads));) {
		struct thread_id *room =
			*count % STEP ? *ids : reallocarray(*ids, *count + STEP, sizeof *room);
		if (room) {
			room[(*count)++] = (struct thread_id){ pid, tid };
			*ids = room;
		}
	}
}

struct thread_id *tree_threads(int root, size_t *count)
{
	AUTO_TREE struct tree tree = tree_scan(root);
	struct thread_id *ids = NULL;
	*count = 0;
	add_threads(&ids, count, root);
	for (size_t i = 0; i < tree.count; i++)
		add_threads(&ids, count, tree.processes[i].pid);
	return ids;
}

int tree_signal(int root, int signal_number, char name[16])
{
	AUTO_TREE struct tree tree = tree_scan(root);
	int living = 0;
	for (size_t i = 0; i < tree.count; i++) {
		/* Children continue first, so that no parent finds one of them stopped. */
		const struct process_stat *process =
			&tree.processes[signal_number == SIGCONT ? tree.count - 1 - i : i];
		/* A zombie is signalled too: its other threads may still run. */
		kill(process->pid, signal_number);
		living += process->state != 'Z';
		if (name && process->state != 'Z')
			memcpy(name, process->name, sizeof process->name);
	}
	return living;
}

static bool is_busy(int root)
{
	AUTO_TREE struct tree tree = tree_list(root);
	bool busy = false;
	for (size_t i = 0; i < tree.count && !busy; i++) {
		DIR *threads = open_threads(tree.processes[i].pid);
		for (int id; (id = next_id(threads));) {
			struct process_stat thread;
			busy |= thread_read(tree.processes[i].pid, id, &thread) &&
				(thread.state == 'R' || thread.state == 'D');
		}
	}
	return busy;
}

/* By several looks, since a lane's supervisor may wake now and then. */
bool tree_is_idle(int root)
{
	enum { LOOKS = 10 };
	int busy = 0;
	for (int look = 0; look < LOOKS; look++) {
		busy += is_busy(root);
		poll(NULL, 0, 5);
	}
	return busy <= LOOKS / 2;
}
