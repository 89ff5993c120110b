/* For the plan of a lane that is of no use unless its library is preloaded. */
#ifndef LIB_INJECT_PRELOADING_H
#define LIB_INJECT_PRELOADING_H

#include <profrun/lane.h>
#include <stdbool.h>

/* True, after a caveat, if the workload's program is built for another loader or machine.
 * `otherwise` is a second remedy, such as "use the perf lane". */
static inline bool preloading_is_refused(profrun_job *job, const char *otherwise)
{
	const char *cause = job->fact(job, "foreign_binary");
	if (cause)
		job->caveat(job, "foreign_binary",
			    "%s %s, so this lane's library cannot be loaded into it. Build it with "
			    "this host's usual compiler, or %s.",
			    job->fact(job, "program"), cause, otherwise);
	return cause;
}

#endif
