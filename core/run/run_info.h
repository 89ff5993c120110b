/* The content of run.json. */
#ifndef CORE_RUN_RUN_INFO_H
#define CORE_RUN_RUN_INFO_H

#include "core/run/session.h"

struct run_host *run_info_host(void) NEVER_NULL;
struct run_git *run_info_commit(const char *directory); /* NULL outside a git checkout */
/* A new run's is `given`, with the version, start, seed, host and commit. */
void run_info_begin(const struct session *session, const struct run_info *given);
/* Stores it with this status. Any but "running" also sets the time of finishing. */
bool run_info_store(const struct session *session, enum run_status status, struct error *error);

#endif
