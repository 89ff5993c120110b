/* What the groups of checks share. */
#ifndef CORE_VERIFY_VERIFIER_H
#define CORE_VERIFY_VERIFIER_H

#include "core/lane/capture.h"
#include "core/process/spawner.h"
#include "core/verify/verify.h"

struct verifier {
	const struct verification *what;
	struct check_list *checks;
	char *folder; /* temporary */
};

void verifier_conclude(struct verifier *verifier, const char *name, enum check_result result,
		       const char *format, ...) PRINTF_LIKE(4);

/* One use of the lane. The caller fills in the first group, of which only `argv` is needed. */
struct lane_use_case {
	const char *const *argv;
	const char *root; /* the name of the capture's folder */
	const char *input; /* makes it an offline capture */
	const char *stdin_path;
	const char *stop_once_written; /* when this file appears, every process gets SIGTERM */
	bool dry_run;

	char *directory; /* the capture's */
	struct pairs facts;
	struct capture *capture;
	struct wrapped_command command;
	struct execution execution;
};

/* Empties the capture's folder, and runs plan and, if it is live, wrapArgv. Gives whether there is
 * a command to run. */
bool use_case_begin(const struct verifier *verifier, struct lane_use_case *use);
void use_case_execute(struct lane_use_case *use);
/* Tells the capture of an execution: its own, or that of another use with the same files. */
void use_case_report(struct lane_use_case *use, const struct execution *execution);
const char *use_case_reason(const struct lane_use_case *use) NEVER_NULL;
void use_case_free(struct lane_use_case *use);
#define AUTO_USE_CASE CLEANUP(use_case_free)

void check_running(struct verifier *verifier);
bool check_captures(struct verifier *verifier, struct error *error);

#endif
