/* Finds the blocks that a process can no longer reach, and lists them in the trace.
 *
 * A false "lost" is far worse than a missed one. So all memory that the process has written is a
 * root, but for what is known to hold only stale pointers: the allocator's, the tracer's, and the
 * parts of stacks below their frames. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_LOST_H
#define PLUGINS_MEMORY_SUPERVISOR_LOST_H

#include "plugins/memory/analyser/analyser.h"
#include "plugins/memory/shared.h"
#include "plugins/memory/supervisor/address_space.h"
#include "plugins/memory/supervisor/feed.h"
#include "plugins/memory/supervisor/threads.h"

struct lost_search {
	const struct process *process; /* which must have a live block */
	struct address_space *space; /* an outline, which the search completes if it must */
	const struct stopped_threads *threads; /* none if it has only the one that is exiting */
	uint64_t exit_stack; /* the exiting thread's live stack, or 0 */
	struct thread_position exit_position; /* where that thread waits */
	uint64_t context_return; /* where a function started by makecontext returns to, or 0 */
	bool tids_are_ours; /* it is in the supervisor's pid namespace */
};

/* False if some of its memory could not be read. */
bool lost_find(const struct lost_search *search, const struct feed *feed);

#endif
