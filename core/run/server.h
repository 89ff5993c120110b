/* An execution of a workload that has a `load`: the server starts, `ready` is tried until it
 * succeeds, the load runs, and the server gets its stop signal. The server is watched all the
 * while, so that its death is told as that, and not as a failure of its client. */
#ifndef CORE_RUN_SERVER_H
#define CORE_RUN_SERVER_H

#include "core/run/attempt.h"

/* `request` starts the server. False if it was interrupted. Either way nothing is left running. */
bool server_run(struct trial *trial, struct attempt *attempt, struct spawn_request *request);
/* The file from which a lane's supervisor learns when the load began and ended (lane.h). */
char *server_window_path(const char *trial_directory) NEVER_NULL;

#endif
