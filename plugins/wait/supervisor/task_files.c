#include "plugins/wait/supervisor/task_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "lib/base/alloc.h"

struct task_files task_files_of(int pid, int tid)
{
	return (struct task_files){ pid, tid, -1, -1 };
}

void task_files_close(struct task_files *files)
{
	cleanup_close(&files->schedstat);
	cleanup_close(&files->syscall);
	files->schedstat = files->syscall = -1;
}

static size_t read_kept(const struct task_files *files, const char *name, int *fd, char *text,
			size_t size)
{
	if (*fd < 0) {
		char path[96];
		snprintf(path, sizeof path, "/proc/%d/task/%d/%s", files->pid, files->tid, name);
		*fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	ssize_t length = *fd < 0 ? 0 : pread(*fd, text, size - 1, 0);
	length = length < 0 ? 0 : length;
	text[length] = '\0';
	return length;
}

size_t task_files_read(const struct task_files *files, const char *name, char *text, size_t size)
{
	AUTO_CLOSE int fd = -1;
	return read_kept(files, name, &fd, text, size);
}

bool task_files_counts(struct task_files *files, struct schedule_counts *counts)
{
	char text[96], *at = text;
	if (!read_kept(files, "schedstat", &files->schedstat, text, sizeof text))
		return false;
	counts->run_ns = strtoll(at, &at, 10);
	counts->delay_ns = strtoll(at, &at, 10);
	counts->slices = strtoll(at, &at, 10);
	return true;
}

/* Anyone may read the state, which follows the name in brackets. */
static enum sighting see_state(const struct task_files *files)
{
	char text[128];
	task_files_read(files, "stat", text, sizeof text);
	const char *name_end = strrchr(text, ')');
	if (!name_end || !name_end[1] || strchr("ZX", name_end[2]))
		return SEEN_GONE;
	return name_end[2] == 'R' ? SEEN_RUNNABLE : SEEN_HIDDEN;
}

enum sighting task_files_call(struct task_files *files, struct system_call *call)
{
	char text[256], *at = text;
	if (!read_kept(files, "syscall", &files->syscall, text, sizeof text))
		return see_state(files);
	if (text[0] == 'r')
		return SEEN_RUNNABLE;
	*call = (struct system_call){ .number = strtol(at, &at, 10) };
	for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
		call->arguments[i] = strtoull(at, &at, 16);
	call->sp = strtoull(at, &at, 16);
	call->pc = strtoull(at, &at, 16);
	return call->pc || see_state(files) != SEEN_GONE ? SEEN_BLOCKED : SEEN_GONE;
}

size_t task_files_memory(const struct task_files *files, uint64_t address, void *bytes, size_t size)
{
	const struct iovec here = { bytes, size }, there = { (void *)(uintptr_t)address, size };
	ssize_t length = process_vm_readv(files->tid, &here, 1, &there, 1, 0);
	return length < 0 ? 0 : length;
}
