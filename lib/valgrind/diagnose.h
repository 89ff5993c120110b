/* Why a run under valgrind gave nothing usable. Each function records the caveat. */
#ifndef LIB_VALGRIND_DIAGNOSE_H
#define LIB_VALGRIND_DIAGNOSE_H

#include <profrun/lane.h>

#include "lib/valgrind/log.h"

/* Whether valgrind itself ended a process or lost its output, however sound the files look. */
bool valgrind_spoiled_run(profrun_job *job, const struct valgrind_log *log);

/* Takes the cause from the log, else stderr, else the exit status. `process` may be NULL. */
void valgrind_explain_no_figures(profrun_job *job, const char *tool,
				 const struct valgrind_process *process);

#endif
