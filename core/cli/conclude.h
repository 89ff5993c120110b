/* What follows once a run's records are all stored, however they were made. */
#ifndef CORE_CLI_CONCLUDE_H
#define CORE_CLI_CONCLUDE_H

#include "core/cli/cli.h"
#include "core/compare/comparison.h"

/* For a run that has been judged: writes its page, prints its results, and gives the exit status.
 */
int conclude_run(const struct cli_args *args, const char *directory,
		 const struct run_outcome *outcome);
/* The exit status for what a run, or a comparison of two, came to. */
int conclude_status(const struct cli_args *args, const struct run_outcome *outcome);

#endif
