#include "core/process/keeper/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct process {
	int pid, parent;
	bool alive;
	char name[16];
};

static bool read_process(int pid, struct process *process)
{
	char path[32], line[512];
	snprintf(path, sizeof path, "/proc/%d/stat", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	ssize_t length = read(fd, line, sizeof line - 1);
	close(fd);
	line[length > 0 ? length : 0] = '\0';

	/* The name may hold spaces and brackets of its own. */
	const char *name = strchr(line, '('), *end = strrchr(line, ')');
	if (!name || !end || strlen(end) < 5)
		return false;
	*process = (struct process){ pid, (int)strtol(end + 4, NULL, 10), end[2] != 'Z' };
	snprintf(process->name, sizeof process->name, "%.*s", (int)(end - name - 1), name + 1);
	return true;
}

static struct process *list_processes(size_t *count)
{
	struct process *processes = NULL;
	size_t capacity = 0;
	DIR *proc = opendir("/proc");
	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		if (*count == capacity) {
			capacity = 2 * capacity + 256;
			struct process *grown = reallocarray(processes, capacity, sizeof *grown);
			if (!grown)
				break;
			processes = grown;
		}
		int pid = (int)strtol(entry->d_name, NULL, 10);
		*count += pid > 0 && read_process(pid, &processes[*count]);
	}
	if (proc)
		closedir(proc);
	return processes;
}

/* Moves the children of `parent` to just after the `found` processes, and gives the new number. */
static size_t gather_children(struct process *processes, size_t count, size_t found, int parent)
{
	for (size_t i = found; i < count; i++) {
		if (processes[i].parent == parent) {
			struct process child = processes[i];
			processes[i] = processes[found];
			processes[found++] = child;
		}
	}
	return found;
}

int tree_signal(int signal_number, char name[16])
{
	size_t count = 0;
	struct process *processes = list_processes(&count);
	if (!processes)
		return 0;
	int living = 0;
	size_t found = gather_children(processes, count, 0, getpid());
	for (size_t i = 0; i < found; i++) {
		found = gather_children(processes, count, found, processes[i].pid);
		/* A zombie is signalled too: its other threads may still run. */
		kill(processes[i].pid, signal_number);
		living += processes[i].alive;
		if (name && processes[i].alive)
			memcpy(name, processes[i].name, sizeof processes[i].name);
	}
	free(processes);
	return living;
}
