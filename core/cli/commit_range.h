/* What `bisect` and `history --commits` share: a catalog, a line of commits, and their builds. */
#ifndef CORE_CLI_COMMIT_RANGE_H
#define CORE_CLI_COMMIT_RANGE_H

#include "core/against/builds.h"
#include "core/cli/cli.h"

/* Starts zeroed. */
struct commit_range {
	struct lane_registry *registry;
	struct catalog *catalog;
	struct strlist line; /* the oldest first; two or more */
	struct builds builds;
};

/* `command` names the folder. Logs any error, and gives an exit status. */
int commit_range_open(struct commit_range *range, const struct cli_args *args, const char *command,
		      const char *first, const char *last);
/* For work that ended early: logs why, or how to resume, and gives the exit status. */
int commit_range_fail(const struct commit_range *range, int status, const struct error *error);
void commit_range_close(struct commit_range *range);
#define AUTO_COMMIT_RANGE CLEANUP(commit_range_close)

#endif
