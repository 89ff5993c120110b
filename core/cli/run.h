/* Running a catalog, for every command that does. */
#ifndef CORE_CLI_RUN_H
#define CORE_CLI_RUN_H

#include "core/catalog/catalog.h"
#include "core/cli/cli.h"

extern const struct cli_flag run_flags[];

/* From the checks before a run to its exit status. `extra_info`, if not NULL, has keys to add to
 * run.json; its `caveats` join the run's. */
int run_catalog(const struct cli_args *args, struct catalog *catalog, json_object *extra_info);

#endif
