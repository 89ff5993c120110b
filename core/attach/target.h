/* The running process that is to be profiled. It is only ever read, through /proc. */
#ifndef CORE_ATTACH_TARGET_H
#define CORE_ATTACH_TARGET_H

#include "lib/base/error.h"
#include "lib/base/list.h"
#include "lib/proc/tree.h"

/* Starts zeroed. */
struct attach_target {
	struct process_stat process;
	struct strlist argv;
	char *cwd;
};

/* The error says why this user cannot profile that process, and what would allow it. */
bool attach_target_find(struct attach_target *target, int pid, struct error *error);
/* Also if its id now belongs to another process. */
bool attach_target_has_ended(const struct attach_target *target);
void attach_target_free(struct attach_target *target);

#endif
