/* Says why a perf event could not be opened, and what would fix it. Not for injected code. */
#ifndef LIB_PERFEVENT_DENIAL_H
#define LIB_PERFEVENT_DENIAL_H

#include <stdbool.h>

struct perfevent_policy {
	int paranoid; /* kernel.perf_event_paranoid; 2 if it cannot be read */
	bool filtered; /* this process is under a seccomp filter */
};

struct perfevent_policy perfevent_policy(void);

/* Whole sentences, to be freed. `failure` is what perfevent_open gave for a user-mode event. */
char *perfevent_explain(int failure, struct perfevent_policy policy);

#endif
