/* Holds every thread of a process still with ptrace, for their registers and so that no pointer
 * moves while its memory is searched. A system call that this interrupts starts again. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_THREADS_H
#define PLUGINS_MEMORY_SUPERVISOR_THREADS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { THREAD_REGISTER_WORDS = 384 }; /* with those of AVX-512 */

struct stopped_thread {
	int tid;
	int signal; /* one that it was about to take, or 0 */
	uint64_t stack_pointer;
	uint64_t registers[THREAD_REGISTER_WORDS];
};

/* Starts zeroed. */
struct stopped_threads {
	struct stopped_thread *each;
	size_t count;
};

enum stop_outcome { THREADS_STOPPED, THREADS_NOT_NOW, THREADS_REFUSED };

/* Call threads_resume whatever the outcome. */
enum stop_outcome threads_stop(struct stopped_threads *threads, int pid);
void threads_resume(struct stopped_threads *threads);
/* How many of its threads live, and one of them. */
size_t threads_count(int pid, int *tid);

#endif
