/* Puts a lane through what it will meet on users' machines.
 *
 * The checks use the core's own capture and spawner, so what passes here works in a run. They read
 * the shared object (verify.c), run the lane on shell commands whose outcome is known
 * (run_checks.c) and on the author's command, and have it summarize damaged copies of that capture
 * (capture_checks.c). Everything happens in one temporary folder; a sample is only read. */
#ifndef CORE_VERIFY_VERIFY_H
#define CORE_VERIFY_VERIFY_H

#include "core/lane/registry.h"

struct verification {
	const struct lane *lane;
	const struct pairs *options;
	const char *const *argv; /* the workload to try it on */
	const char *sample; /* if set, a file or folder to analyse, and nothing is run */
};

enum check_result { CHECK_OK, CHECK_WARNING, CHECK_SKIPPED, CHECK_FAILED };
extern const char *const check_result_names[];

struct check {
	const char *name;
	enum check_result result;
	char *message;
};

struct check_list { /* starts zeroed */
	struct check *items;
	size_t count;
};

/* False only if the checks could not be made. */
bool verify_lane(const struct verification *verification, struct check_list *checks,
		 struct error *error);
void check_list_free(struct check_list *checks);

#endif
