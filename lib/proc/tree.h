/* The processes and threads that exist now. It needs nothing but libc: where memory runs out, a
 * list is short. */
#ifndef LIB_PROC_TREE_H
#define LIB_PROC_TREE_H

#include <stdbool.h>
#include <stddef.h>

struct proc_task {
	int pid, tid;
	int parent; /* the process's */
	int thread_count;
	char state; /* 'R', 'S', 'Z', ... */
	char name[16];
};

/* From an open /proc/PID/task/TID/stat, which stays with its task if the id is reused. It sets no
 * `pid`. False once the task has been reaped. */
bool proc_task_read(int stat_fd, struct proc_task *task);

/* The main thread of each descendant of a process, parents first. To be freed. */
struct proc_task *proc_descendants(int root, size_t *count);
/* Each living thread of a process, and then of its descendants. To be freed. */
struct proc_task *proc_tree_threads(int root, size_t *count);

#endif
