#include "plugins/wss/sampler/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <string.h>
#include <sys/syscall.h>

#include "lib/base/text.h"

enum { PATH_SIZE = 64, PAGEMAP_SOFT_DIRTY_BIT = 55 };

static FILE *open_file(int task, const char *name)
{
	char path[PATH_SIZE];
	snprintf(path, sizeof path, "/proc/%d/%s", task, name);
	return fopen(path, "re");
}

/* Adds the number after `label`, if the line starts with that. */
static void add_field(const char *line, const char *label, int64_t scale, int64_t *sum)
{
	if (line[0] == label[0] && str_starts(line, label))
		*sum += strtoll(line + strlen(label), NULL, 10) * scale;
}

static bool read_status(int task, struct process *process)
{
	AUTO_FCLOSE FILE *file = open_file(task, "status");
	AUTO_FREE char *line = NULL;
	int64_t pid = 0, parent = 0, mapped = 0, resident = 0;
	for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
		add_field(line, "Tgid:", 1, &pid);
		add_field(line, "PPid:", 1, &parent);
		add_field(line, "VmSize:", 1024, &mapped);
		add_field(line, "VmRSS:", 1024, &resident);
	}
	*process = (struct process){ pid, parent, task, resident, mapped };
	return mapped > 0;
}

static int *list_tasks(int pid, size_t *count)
{
	char path[PATH_SIZE];
	snprintf(path, sizeof path, "/proc/%d/task", pid);
	int *tasks = NULL;
	*count = 0;
	DIR *directory = opendir(path);
	if (!directory)
		return NULL;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			*ARRAY_ADD(tasks, *count) = (int)strtol(entry->d_name, NULL, 10);
	closedir(directory);
	return tasks;
}

bool process_find(int task, struct process *process)
{
	if (read_status(task, process))
		return true;
	size_t count;
	AUTO_FREE int *tasks = list_tasks(task, &count);
	for (size_t i = 0; i < count; i++)
		if (tasks[i] != task && read_status(tasks[i], process))
			return true;
	return false;
}

bool process_borrows_memory(const struct process *process)
{
	long order = syscall(SYS_kcmp, process->task, process->parent, KCMP_VM, 0, 0);
	if (order >= 0)
		return order == 0;
	/* Containers refuse kcmp. A forked child maps fewer file pages than its parent. */
	struct process parent;
	return read_status(process->parent, &parent) && parent.mapped == process->mapped &&
	       parent.resident == process->resident;
}

/* 1 clears the accessed bits, but a page whose translation stays in the TLB would never have its
 * bit set again. 4 clears the soft-dirty bits, and is written for the flush that comes with it. */
bool process_clear(const struct process *process)
{
	char path[PATH_SIZE];
	snprintf(path, sizeof path, "/proc/%d/clear_refs", process->task);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && write(fd, "1", 1) == 1 && write(fd, "4", 1) == 1;
}

/* The sum that a mapping belongs to, from "START-END PERMISSIONS OFFSET DEVICE INODE NAME". */
static int64_t *sum_for_mapping(const char *line, struct usage *usage)
{
	char permissions[5] = "", inode[24] = "0", name[8] = "";
	sscanf(line, "%*s %4s %*s %*s %23s %7s", permissions, inode, name);
	if (permissions[2] == 'x' && !str_equal(name, "[stack]") && !str_equal(name, "[heap]"))
		return &usage->code;
	return str_equal(inode, "0") ? &usage->anonymous : &usage->file;
}

bool process_read(const struct process *process, struct usage *usage)
{
	*usage = (struct usage){ 0 };
	AUTO_FCLOSE FILE *file = open_file(process->task, "smaps");
	if (!file)
		return false;
	AUTO_FREE char *line = NULL;
	int64_t *referenced = &usage->anonymous;
	for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
		if (line[0] < 'A' || line[0] > 'Z') {
			referenced = sum_for_mapping(line, usage);
			continue;
		}
		add_field(line, "Referenced:", 1024, referenced);
		add_field(line, "Rss:", 1024, &usage->resident);
		add_field(line, "AnonHugePages:", 1024, &usage->transparent_huge);
		add_field(line, "ShmemPmdMapped:", 1024, &usage->transparent_huge);
		add_field(line, "FilePmdMapped:", 1024, &usage->transparent_huge);
		add_field(line, "Private_Hugetlb:", 1024, &usage->hugetlb);
		add_field(line, "Shared_Hugetlb:", 1024, &usage->hugetlb);
	}
	errno = ESRCH;
	return usage->resident > 0;
}

static FILE *open_children(int pid, int task)
{
	char name[PATH_SIZE / 2];
	snprintf(name, sizeof name, "task/%d/children", task);
	return open_file(pid, name);
}

static void add_children(int pid, int **pids, size_t *count)
{
	size_t task_count;
	AUTO_FREE int *tasks = list_tasks(pid, &task_count);
	for (size_t i = 0; i < task_count; i++) {
		AUTO_FCLOSE FILE *file = open_children(pid, tasks[i]);
		for (char word[16]; file && fscanf(file, "%15s", word) == 1;)
			*ARRAY_ADD(*pids, *count) = (int)strtol(word, NULL, 10);
	}
}

int *process_list_descendants(size_t *count)
{
	int *pids = NULL;
	*count = 0;
	add_children(getpid(), &pids, count);
	for (size_t i = 0; i < *count; i++)
		add_children(pids[i], &pids, count);
	return pids;
}

bool process_can_list_children(void)
{
	AUTO_FCLOSE FILE *file = open_children(getpid(), getpid());
	return file != NULL;
}

/* A page that was just written is soft-dirty wherever the kernel keeps that bit. */
bool process_flush_write_protects(void)
{
	uint64_t entry = 0;
	off_t offset = (off_t)((uintptr_t)&entry / (uintptr_t)getpagesize() * sizeof entry);
	AUTO_CLOSE int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	return fd >= 0 && pread(fd, &entry, sizeof entry, offset) == sizeof entry &&
	       (entry >> PAGEMAP_SOFT_DIRTY_BIT & 1);
}
