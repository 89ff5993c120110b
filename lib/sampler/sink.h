/* What a lane gets from the sampler. Calls come in order of time, which is CLOCK_MONOTONIC in ns.
 * Any of them may be NULL. Threads and sites last as long as the sampler. */
#ifndef LIB_SAMPLER_SINK_H
#define LIB_SAMPLER_SINK_H

#include "lib/unwind/unwind.h"

struct thread;

enum thread_state { THREAD_RUNNING, THREAD_BLOCKED, THREAD_PREEMPTED, THREAD_UNWATCHED };

struct sample {
	struct thread *thread;
	uint64_t time;
	uint64_t weight; /* in the event's unit: for a clock, the ns that the sample stands for */
	bool in_kernel;
	const struct call_stack *stack; /* never empty, and valid only during the call */
};

enum task_change {
	/* A new thread, or the first thread of a new process. */
	TASK_START,
	/* The process runs another program. The thread is the same one only if the process has done
	 * nothing since its fork. Otherwise the old threads have had TASK_EXIT, and this one, of a
	 * new `struct process` with the same pid, has had TASK_START with no parent. */
	TASK_EXEC,
	TASK_RENAME,
	TASK_EXIT,
};

struct sink {
	void *context;
	void (*sample)(void *context, const struct sample *sample);
	/* The thread's `state` and `since` still describe the span that ends here. A thread that is
	 * woken counts as blocked until it runs. The last state of each is THREAD_UNWATCHED. */
	void (*state)(void *context, struct thread *thread, enum thread_state next, uint64_t time);
	void (*task)(void *context, struct thread *thread, enum task_change change, uint64_t time);
};

#endif
