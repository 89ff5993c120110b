/* What only a look at a command's processes can tell, while they run: how much memory they hold
 * together, and whether the kernel throws away what some of them used. It does that when a parent
 * ignores SIGCHLD or sets SA_NOCLDWAIT, and no wait4 then ever sees those children. */
#ifndef CORE_PROCESS_SURVEY_H
#define CORE_PROCESS_SURVEY_H

#include <stdbool.h>
#include <stdint.h>

#include "core/process/shared_peak.h"

/* Starts zeroed, but for `with_memory`. */
struct survey {
	/* Looks all the time and walks page tables, which is only for untimed executions. Without
	 * it, looks take no lock that the command needs, and are ever rarer unless it ignores
	 * SIGCHLD. */
	bool with_memory;
	int64_t started_ns, next_look_ns;

	struct seen_process *seen;
	int64_t seen_cpu_ns; /* the sum of what each process had used when it was last seen */
	bool several_processes, ignored_child;
	bool may_ignore_child; /* a process ignores SIGCHLD */
	struct shared_peak peak; /* with shared pages counted once */
	bool memory_hidden; /* a process would not show it */
	int64_t beside_largest_bytes; /* the most that was resident in the other processes */
};

/* Looks at the descendants of `root`, if that is due. */
void survey_look(struct survey *survey, int root);
/* Whether `reaped_cpu_ns`, which wait4 gave for the whole command, leaves processes out. */
bool survey_saw_more(const struct survey *survey, int64_t reaped_cpu_ns);
void survey_free(struct survey *survey);

/* What the living descendants of a process have used so far, with the children that they reaped. */
struct tree_cpu {
	int64_t total_ns;
	int64_t user_ticks, system_ticks; /* far coarser than the total */
};

struct tree_cpu survey_cpu(int root, bool with_those_reaped_by_root);
/* Whether seccomp restricts any thread of those descendants. */
bool survey_finds_seccomp(int root);

#endif
