#include "lib/proc/status.h"

#include <dirent.h>
#include <linux/kcmp.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "lib/base/file.h"

enum { PATH_SIZE = 32, STATUS_LIMIT = 1 << 20, COMPARISONS = 16 };

static bool read_status(int task, struct process_status *process)
{
	char path[PATH_SIZE];
	snprintf(path, sizeof path, "/proc/%d/status", task);
	AUTO_TEXT struct text status = { 0 };
	file_read(path, STATUS_LIMIT, &status, NULL);
	*process = (struct process_status){
		.pid = (int)proc_field(&status, "\nTgid:"),
		.parent = (int)proc_field(&status, "\nPPid:"),
		.task = task,
		.resident = proc_field(&status, "\nVmRSS:") * 1024,
		.peak_resident = proc_field(&status, "\nVmHWM:") * 1024,
		.peak_mapped = proc_field(&status, "\nVmPeak:") * 1024,
	};
	return process->peak_mapped > 0;
}

bool process_find(int task, struct process_status *process)
{
	if (read_status(task, process))
		return true;
	char path[PATH_SIZE];
	snprintf(path, sizeof path, "/proc/%d/task", task);
	DIR *threads = opendir(path);
	if (!threads)
		return false;
	bool found = false;
	for (const struct dirent *entry; !found && (entry = readdir(threads));) {
		int other = (int)strtol(entry->d_name, NULL, 10);
		found = other > 0 && other != task && read_status(other, process);
	}
	closedir(threads);
	return found;
}

static bool is_between(int64_t value, int64_t a, int64_t b)
{
	return MIN(a, b) <= value && value <= MAX(a, b);
}

/* The parent's other threads may be changing its sizes, but hardly ever lower its peaks. So those
 * of a borrower lie between two readings of the parent's. A forked child starts its peaks afresh,
 * and without most of its parent's file pages. The resident peak is kept from a rough count, and
 * can fall back a little, so one mismatch of it proves nothing. */
static bool has_peaks_of(int task, struct process_status before)
{
	for (int i = 0; i < COMPARISONS; i++) {
		struct process_status child, after;
		if (!process_find(task, &child) || !process_find(before.pid, &after) ||
		    !is_between(child.peak_mapped, before.peak_mapped, after.peak_mapped))
			return false;
		if (is_between(child.peak_resident, before.peak_resident, after.peak_resident))
			return true;
		before = after;
	}
	return false;
}

bool process_borrows_memory(const struct process_status *process)
{
	struct process_status parent;
	if (!process_find(process->parent, &parent))
		return false;
	long order = syscall(SYS_kcmp, process->task, parent.task, KCMP_VM, 0, 0);
	if (order == 0)
		return true;
	/* Containers refuse kcmp, and to it a thread that has just ended differs from any other. */
	if (order > 0 && read_status(parent.task, &(struct process_status){ 0 }))
		return false;
	return has_peaks_of(process->task, parent);
}

int64_t proc_field(const struct text *content, const char *label)
{
	const char *found = strstr(text_string(content), label);
	return found ? strtoll(found + strlen(label), NULL, 10) : 0;
}
