#include "core/attach/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/proc/status.h"

enum { STATUS_LIMIT = 1 << 20, COMMAND_LIMIT = 64 << 10 };

/* The kernel lets a user read the mappings of just those processes that it may profile. */
static bool check_access(int pid, const struct text *status, struct error *error)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	long owner = proc_field(status, "\nUid:");
	char first;
	if (fd < 0 && errno == EACCES && owner != (long)geteuid())
		return error_set(
			error,
			"process %d belongs to another user (uid %ld); run profrun as that "
			"user, or as root",
			pid, owner);
	if (fd < 0 && errno == EACCES)
		return error_set(
			error,
			"process %d may not be inspected, because it has changed its user or "
			"group, or has made itself undumpable; run profrun as root",
			pid);
	if (fd < 0)
		return error_errno(error, "cannot attach to process %d", pid);
	if (read(fd, &first, 1) != 1 && proc_field(status, "\nThreads:") == 1)
		return error_set(error, "process %d has ended, or is a thread of the kernel", pid);
	return true;
}

static bool is_own_ancestor(int pid)
{
	struct process_stat process = { .parent = getpid() };
	while (process.parent && process.parent != pid)
		if (!process_read(process.parent, &process))
			return false;
	return process.parent == pid;
}

static void read_command(struct attach_target *target)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/cmdline", target->process.pid);
	AUTO_FREE char *link = xasprintf("/proc/%d/cwd", target->process.pid);
	AUTO_TEXT struct text line = { 0 };
	char cwd[PATH_MAX] = "";
	file_read(path, COMMAND_LIMIT, &line, NULL);
	while (line.length && !line.data[line.length - 1])
		line.length--;
	for (size_t at = 0; at < line.length; at += strlen(line.data + at) + 1)
		strlist_add(&target->argv, line.data + at);
	if (!target->argv.count)
		strlist_add(&target->argv, target->process.name);
	target->cwd = xstrdup(readlink(link, cwd, sizeof cwd - 1) > 0 ? cwd : "/");
}

bool attach_target_find(struct attach_target *target, int pid, struct error *error)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/status", pid);
	AUTO_TEXT struct text status = { 0 };
	if (!file_read(path, STATUS_LIMIT, &status, NULL) || !process_read(pid, &target->process))
		return error_set(error, "there is no process %d", pid);
	long process = proc_field(&status, "\nTgid:");
	if (process != pid)
		return error_set(
			error,
			"%d is a thread of process %ld; attach to that, and then choose the "
			"thread with `profrun show --thread`",
			pid, process);
	if (is_own_ancestor(pid))
		return error_set(
			error,
			"profrun runs under process %d, and would profile itself; start it from "
			"another terminal or session",
			pid);
	if (!check_access(pid, &status, error))
		return false;
	read_command(target);
	return true;
}

bool attach_target_has_ended(const struct attach_target *target)
{
	struct process_stat now;
	return !thread_read(target->process.pid, target->process.pid, &now) ||
	       now.start_ticks != target->process.start_ticks ||
	       (now.state == 'Z' && now.thread_count <= 1);
}

void attach_target_free(struct attach_target *target)
{
	strlist_free(&target->argv);
	free(target->cwd);
}
