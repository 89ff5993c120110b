/* A workload of several processes: which one to measure, and what that leaves out.
 *
 * Figures are never summed, because a forked child starts with a copy of its parent's. */
#ifndef LIB_VALGRIND_PROCESSES_H
#define LIB_VALGRIND_PROCESSES_H

#include <profrun/lane.h>

#include "lib/valgrind/log.h"

/* Sets born_by_fork. `first` is the process that the others descend from. */
void valgrind_find_forks(struct valgrind_log *log, const struct valgrind_process *first);
/* The process with the largest figure that is surely its own. NULL if none has a figure. */
struct valgrind_process *valgrind_choose_process(const struct valgrind_log *log);
/* Writes the table `processes` if there are several, and the caveats on fork, exec and the rest. */
void valgrind_report_processes(profrun_job *job, const struct valgrind_log *log,
			       const struct valgrind_process *measured,
			       const struct profrun_column *figure);

/* A shell, or a program such as env whose job is to start another. Accepts NULL. */
bool valgrind_is_launcher(const char *command);
/* The first word of a command as valgrind prints it. */
char *valgrind_command_program(const char *command) NEVER_NULL;

#endif
