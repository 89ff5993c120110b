/* The workload's processes and threads, as they come and go. Times are the kernel's, in ns. */
#ifndef LIB_SAMPLER_TASKS_H
#define LIB_SAMPLER_TASKS_H

#include "lib/sampler/sink.h"
#include "lib/supervise/load_window.h"

enum { TASK_NAME_SIZE = 16 };

/* One program image: an exec starts another. */
struct process {
	int pid;
	uint32_t number, live_threads;
	uint64_t image; /* the timer library's number for it */
	uint64_t last_drain; /* the latest that held a sample from that library */
	bool is_bare_fork; /* it has neither run a program of its own nor been sampled */
	char name[TASK_NAME_SIZE];
	struct space space;
	UT_hash_handle hh;
};

struct thread {
	int tid;
	uint32_t number;
	struct process *process;
	struct thread *parent; /* that created it, or NULL if that was not seen */
	void *data; /* for the lane to use */
	char name[TASK_NAME_SIZE];
	enum thread_state state;
	uint64_t since, ns_in[THREAD_UNWATCHED];
	UT_hash_handle hh;
};

struct tasks {
	struct modules *modules;
	const struct sink *sink; /* told of each change; may be NULL */
	const struct load_window *window; /* `ns_in` counts only what lies within; may be NULL */
	struct process **processes, *by_pid;
	struct thread **threads, *by_tid;
	size_t process_count, thread_count;
};

/* The live thread. One that was never announced is made, and so is its process. */
struct thread *tasks_thread(struct tasks *tasks, int pid, int tid, uint64_t time);
void tasks_fork(struct tasks *tasks, struct thread *parent, int pid, int tid, uint64_t time);
/* Gives the new image's main thread. */
struct thread *tasks_exec(struct tasks *tasks, int pid, const char *name, uint64_t time);
/* A thread that was there before the sampler. A process's first thread must come first. */
struct thread *tasks_adopt(struct tasks *tasks, int pid, int tid, const char *name, uint64_t time);
void tasks_exit(struct tasks *tasks, int tid, uint64_t time);
void tasks_end_all(struct tasks *tasks, uint64_t time);
void tasks_free(struct tasks *tasks);

void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name, uint64_t time);
void tasks_switch(struct tasks *tasks, struct thread *thread, enum thread_state state,
		  uint64_t time);

#endif
