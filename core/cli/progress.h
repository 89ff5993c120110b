/* Follows a run on stderr: a bar with the time left on a terminal, plain lines elsewhere. */
#ifndef CORE_CLI_PROGRESS_H
#define CORE_CLI_PROGRESS_H

#include "core/run/session.h"

struct session_events progress_events(bool allow_bar);
/* For work that goes on elsewhere: only the number of records is known. */
void progress_set(size_t done, const char *activity);
void progress_end(void);

#endif
