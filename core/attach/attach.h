/* Profiles a process that is already running, into a run's folder with one record.
 *
 * Each lane gives a command that watches the process from outside, and all of them run at once.
 * They end when the process does, or else on SIGTERM, which they get when the time is up or the
 * user interrupts. The process itself is no descendant of any keeper, so nothing that profrun does
 * to end its own commands can reach it. It prints nothing. */
#ifndef CORE_ATTACH_ATTACH_H
#define CORE_ATTACH_ATTACH_H

#include "core/attach/target.h"
#include "core/run/run.h"

/* Why the lane cannot attach to the target on this host, to be freed; or NULL. It starts nothing.
 */
char *attach_refusal(const struct attach_target *target, const struct lane *lane,
		     const struct pairs *options);
/* The request's catalog has one workload, which gives the name and the lanes. `duration_ns` is 0
 * for no limit. An interrupt ends the watching, and the run is complete all the same. */
enum store_outcome attach_run(const struct run_request *request, const struct attach_target *target,
			      int64_t duration_ns, struct run_result *result, struct error *error);

#endif
