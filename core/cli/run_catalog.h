/* Running a catalog, for every command that does. */
#ifndef CORE_CLI_RUN_CATALOG_H
#define CORE_CLI_RUN_CATALOG_H

#include "core/against/against.h"
#include "core/cli/cli.h"

extern const struct cli_flag run_flags[];

/* From the checks before a run to its exit status. `against` is NULL without --against. */
int run_catalog(const struct cli_args *args, struct catalog *catalog, struct against *against);

#endif
