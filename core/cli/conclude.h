/* What follows once a run's records are all stored, however they were made. */
#ifndef CORE_CLI_CONCLUDE_H
#define CORE_CLI_CONCLUDE_H

#include "core/cli/cli.h"
#include "core/compare/comparison.h"

/* Writes the files that are drawn from the records, prints the results, and gives the run's exit
 * status as the records imply it. */
int conclude_run(const struct cli_args *args, const char *directory);
/* The exit status for what a run, or a comparison of two, came to. */
int conclude_status(const struct cli_args *args, const struct run_outcome *outcome);

#endif
