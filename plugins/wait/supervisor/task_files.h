/* What /proc says of one thread. None of it stops or interrupts the thread. The two files that
 * are read at every tick stay open, which also keeps a reused id from being followed. */
#ifndef PLUGINS_WAIT_SUPERVISOR_TASK_FILES_H
#define PLUGINS_WAIT_SUPERVISOR_TASK_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct task_files {
	int pid, tid;
	int schedstat, syscall; /* -1 until they are needed */
};

struct schedule_counts {
	int64_t run_ns; /* lags by up to a scheduler's tick while the thread runs */
	int64_t delay_ns; /* waiting for a CPU; added when it gets one */
	int64_t slices; /* times that it got one */
};

struct system_call {
	long number; /* -1 in a page fault */
	uint64_t arguments[6], sp, pc;
};

enum sighting {
	SEEN_RUNNABLE,
	SEEN_BLOCKED,
	SEEN_HIDDEN, /* blocked, but this user may not see where */
	SEEN_GONE
};

struct task_files task_files_of(int pid, int tid);
void task_files_close(struct task_files *files);

bool task_files_counts(struct task_files *files, struct schedule_counts *counts);
enum sighting task_files_call(struct task_files *files, struct system_call *call);
/* The start of any other file in the thread's folder, with a NUL after it. Gives its length. */
size_t task_files_read(const struct task_files *files, const char *name, char *text, size_t size);
/* Gives how much could be read of the process's memory. */
size_t task_files_memory(const struct task_files *files, uint64_t address, void *bytes,
			 size_t size);

#endif
