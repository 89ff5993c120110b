/* --against REV: pairs the working tree with another revision of it. */
#ifndef CORE_CLI_AGAINST_H
#define CORE_CLI_AGAINST_H

#include "core/cli/cli.h"

/* Loads the catalog, runs it in both trees, and gives the exit status. */
int against_run(const struct cli_args *args);

#endif
