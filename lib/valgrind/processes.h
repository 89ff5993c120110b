/* Where only one of several processes can be measured: which one, and what that leaves out. That is
 * so for a shared log, in which a forked child's figures include its parent's. */
#ifndef LIB_VALGRIND_PROCESSES_H
#define LIB_VALGRIND_PROCESSES_H

#include <profrun/lane.h>

#include "lib/valgrind/log.h"

struct valgrind_tool {
	const char *name;
	/* By which processes are ranked. It comes from a log or an output file, or else is NaN. */
	const struct profrun_column *figure;
	double (*measure)(const struct valgrind_process *process);
	/* Its log holds totals, so an offline file that is no JSON is taken for a log. */
	bool log_suffices;
	/* It replaces libc's functions, which it cannot do in a static binary. */
	bool needs_dynamic_linking;
};

/* Sets born_by_fork. `first` is the process that the others descend from. */
void valgrind_find_forks(struct valgrind_log *log, const struct valgrind_process *first);
/* Sets is_launcher and is_unseen, from the programs' files and the figures. */
void valgrind_identify_programs(profrun_job *job, const struct valgrind_tool *tool,
				struct valgrind_log *log);
/* The process with the largest figure that is surely its own. NULL if none has a figure. */
struct valgrind_process *valgrind_choose_process(const struct valgrind_log *log);
/* Writes the table `processes` if there are several, and the caveats on fork, exec and the rest.
 * Gives whether anything notable is left out. */
bool valgrind_report_processes(profrun_job *job, const struct valgrind_tool *tool,
			       const struct valgrind_log *log,
			       const struct valgrind_process *measured);

/* The file of what the process ran after that many execs. Offline, or if it is gone, its name. */
char *valgrind_program_after(profrun_job *job, const struct valgrind_process *process, size_t execs)
	NEVER_NULL;
/* By the name alone, in a command as valgrind prints it. */
bool valgrind_names_launcher(const char *command);

#endif
