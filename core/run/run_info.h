/* The content of run.json. */
#ifndef CORE_RUN_RUN_INFO_H
#define CORE_RUN_RUN_INFO_H

#include "core/run/session.h"

json_object *run_info_host(void);
json_object *run_info_commit(const char *directory); /* NULL outside a git checkout */
/* Fills in a new run's version, start, seed, host and commit. */
void run_info_begin(const struct session *session);
/* Stores it with this status. Any but "running" also sets the time of finishing. */
bool run_info_store(const struct session *session, const char *status, struct error *error);

#endif
