#include "lib/proc/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_BYTES = 64, FIELDS_FROM_PARENT_TO_THREADS = 16 };

struct list {
	struct proc_task *tasks;
	size_t count, capacity;
};

bool proc_task_read(int stat_fd, struct proc_task *task)
{
	char line[512];
	ssize_t length = pread(stat_fd, line, sizeof line - 1, 0);
	line[length > 0 ? length : 0] = '\0';
	/* The name may hold spaces and brackets of its own. */
	char *name = strchr(line, '('), *end = strrchr(line, ')');
	if (!name || !end || strlen(end) < 5)
		return false;
	*task = (struct proc_task){ .tid = (int)strtol(line, NULL, 10), .state = end[2] };
	snprintf(task->name, sizeof task->name, "%.*s", (int)(end - name - 1), name + 1);
	task->parent = (int)strtol(end + 4, &end, 10);
	for (int i = 0; i < FIELDS_FROM_PARENT_TO_THREADS; i++)
		task->thread_count = (int)strtol(end, &end, 10);
	return true;
}

static void add_task(struct list *list, int pid, int tid)
{
	if (list->count == list->capacity) {
		size_t capacity = 2 * list->capacity + 256;
		struct proc_task *grown = realloc(list->tasks, capacity * sizeof *grown);
		if (!grown)
			return;
		*list = (struct list){ grown, list->count, capacity };
	}
	char path[PATH_BYTES];
	snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, tid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	if (proc_task_read(fd, &list->tasks[list->count]))
		list->tasks[list->count++].pid = pid;
	close(fd);
}

/* The threads of a process; with 0, the main threads of all. */
static void add_tasks(struct list *list, int pid)
{
	char path[PATH_BYTES] = "/proc";
	if (pid)
		snprintf(path, sizeof path, "/proc/%d/task", pid);
	DIR *folder = opendir(path);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int id = (int)strtol(entry->d_name, NULL, 10);
		if (id > 0)
			add_task(list, pid ? pid : id, id);
	}
	closedir(folder);
}

/* Moves the children of `parent` to just after the `found` processes, and gives the new number. */
static size_t gather_children(struct list *list, size_t found, int parent)
{
	for (size_t i = found; i < list->count; i++) {
		if (list->tasks[i].parent == parent) {
			struct proc_task child = list->tasks[i];
			list->tasks[i] = list->tasks[found];
			list->tasks[found++] = child;
		}
	}
	return found;
}

struct proc_task *proc_descendants(int root, size_t *count)
{
	struct list all = { 0 };
	add_tasks(&all, 0);
	*count = gather_children(&all, 0, root);
	for (size_t i = 0; i < *count; i++)
		*count = gather_children(&all, *count, all.tasks[i].pid);
	return all.tasks;
}

struct proc_task *proc_tree_threads(int root, size_t *count)
{
	struct list threads = { 0 };
	size_t process_count;
	struct proc_task *processes = proc_descendants(root, &process_count);
	add_tasks(&threads, root);
	for (size_t i = 0; i < process_count; i++)
		add_tasks(&threads, processes[i].pid);
	free(processes);
	*count = 0;
	for (size_t i = 0; i < threads.count; i++)
		if (threads.tasks[i].state != 'Z')
			threads.tasks[(*count)++] = threads.tasks[i];
	return threads.tasks;
}
