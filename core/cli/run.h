/* Running a catalog, for every command that does. */
#ifndef CORE_CLI_RUN_H
#define CORE_CLI_RUN_H

#include "core/catalog/catalog.h"
#include "core/cli/cli.h"
#include "core/record/run.h"

extern const struct cli_flag run_flags[];

/* From the checks before a run to its exit status. `extra_info`, if not NULL, has the `against` and
 * the `caveats` for run.json. */
int run_catalog(const struct cli_args *args, struct catalog *catalog,
		const struct run_info *extra_info);

#endif
