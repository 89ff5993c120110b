/* From what valgrind left, live or offline, to one process and its file.
 *
 * This serves a workload of one process, a file given to `profrun analyze`, and a lane whose
 * figures cannot be added up. To sum over all processes, use tree.h, which builds on this. */
#ifndef LIB_VALGRIND_RUN_H
#define LIB_VALGRIND_RUN_H

#include <profrun/lane.h>

#include "lib/valgrind/processes.h"

struct valgrind_run {
	struct valgrind_log log;
	const struct valgrind_process *process; /* NULL for an output file that came alone */
	const char *output; /* that process's output file; NULL if its log is all there is */
	char *program; /* live: its path */
	bool is_partial; /* other processes, or work before an exec, are left out */
};

/* Reads the logs, refuses a run that valgrind spoiled, chooses the measured process, moves its
 * files to the artifacts, and records the caveats on all that. Free the run whatever the state. */
enum profrun_state valgrind_run_open(profrun_job *job, const struct valgrind_tool *tool,
				     struct valgrind_run *run);
void valgrind_run_free(struct valgrind_run *run);
#define AUTO_VALGRIND_RUN CLEANUP(valgrind_run_free)

/* The steps of valgrind_run_open. It is the first two, and the second calls the rest. */
enum profrun_state valgrind_run_read(profrun_job *job, const struct valgrind_tool *tool,
				     struct valgrind_run *run);
enum profrun_state valgrind_run_choose(profrun_job *job, const struct valgrind_tool *tool,
				       struct valgrind_run *run);
/* The one that the job started. NULL if there is no log. */
const struct valgrind_process *valgrind_first_process(profrun_job *job,
						      const struct valgrind_log *log);
void valgrind_move_to_artifacts(profrun_job *job, struct valgrind_run *run,
				const struct valgrind_process *process);
void valgrind_report_crash(profrun_job *job, const struct valgrind_log *log,
			   const struct valgrind_process *measured);

/* For an output file that came alone, and names its command. Accepts NULL. A script's name does not
 * show its shell, so `ran_launcher` tells whether the file has the code of one. */
void valgrind_check_command(profrun_job *job, struct valgrind_run *run, const char *command,
			    bool ran_launcher);
/* Records a reader's error as the reason, and gives PROFRUN_TOOL_FAILED. */
enum profrun_state valgrind_refuse_file(profrun_job *job, const struct error *error);

#endif
