/* Accounts for a thread's time, to find blocking that the runtime did not see. */
#ifndef PLUGINS_PERF_CAUSAL_PRELOAD_AUDIT_H
#define PLUGINS_PERF_CAUSAL_PRELOAD_AUDIT_H

#include "plugins/perf/causal/board.h"

struct audit {
	int64_t real_ns, running_ns, queued_ns; /* at the last report */
	int64_t explained_ns; /* since then, in known waits and in pauses */
};

void audit_start(struct audit *audit);
/* Adds the time since the last report to the tally. Safe in a signal handler. */
void audit_report(struct audit *audit, struct tally *tally);

#endif
