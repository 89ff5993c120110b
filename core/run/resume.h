/* Continues a run that was cut short. */
#ifndef CORE_RUN_RESUME_H
#define CORE_RUN_RESUME_H

#include "core/run/session.h"

/* Takes the run's folder for the session, once it is sure that the same work is asked for. `info`
 * holds what the command line adds to run.json, which must not have changed. Sets the session's
 * seed. */
enum store_outcome resume_open(struct session *session, const char *path,
			       const struct run_info *info, bool seed_given, struct error *error);
/* Drops the records of unfinished workloads, and moves the session to the first of those. Finished
 * ones after it are parked. */
enum store_outcome resume_skip_finished(struct session *session, struct error *error);

#endif
