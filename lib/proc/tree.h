/* The descendants of a process, as /proc shows them. The keeper links this too, so it uses libc
 * alone. */
#ifndef LIB_PROC_TREE_H
#define LIB_PROC_TREE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct process_stat {
	int pid, parent, session, thread_count;
	char name[16];
	char state; /* of its first thread: 'R', 'S', 'Z', ... */
	bool exiting, has_execed, ignores_sigchld;
	int64_t start_ticks;
	int64_t user_ticks, system_ticks;
	int64_t children_user_ticks, children_system_ticks; /* of those that it has waited for */
	int64_t minor_faults, major_faults; /* those children's included */
	int64_t children_minor_faults;
	int64_t resident_pages;
};

bool process_read(int pid, struct process_stat *process);
/* One thread alone, with its id as `pid`. It is quick however many threads the process has. */
bool thread_read(int pid, int tid, struct process_stat *thread);
/* What all its threads have used, and none of its children; -1 if it has gone. */
int64_t process_cpu_ns(int pid);

/* Parents come before their children. */
struct tree {
	struct process_stat *processes;
	size_t count;
};

/* Quick, but it may miss a process whose sibling is just ending. */
struct tree tree_list(int root);
/* Reads every process of the host, and so misses none that was there throughout. */
struct tree tree_scan(int root);
void tree_free(struct tree *tree);
#define AUTO_TREE __attribute__((cleanup(tree_free)))

struct thread_id {
	int pid, tid;
};

/* The threads of a process, and then those of its descendants. To be freed. */
struct thread_id *tree_threads(int root, size_t *count);

/* Sends a signal (0 for none) to every descendant, and counts the living ones. If `name` is not
 * NULL it receives the name of one. */
int tree_signal(int root, int signal_number, char name[16]);
/* Whether all threads are waiting for something other than a CPU or a disk. Takes 50 ms. */
bool tree_is_idle(int root);

#endif
