/* The flags that name a catalog, select from it and override it, for every command that reads one.
 */
#ifndef CORE_CLI_CATALOG_FLAGS_H
#define CORE_CLI_CATALOG_FLAGS_H

#include "core/catalog/catalog.h"
#include "core/cli/cli.h"

extern const struct cli_flag catalog_flags[];

struct lane_registry *catalog_flags_registry(const struct cli_args *args); /* from --lane-path */

/* -c CATALOG, or else the words after "--" (as one argv, or with as_variants as one command string
 * each). Logs every error and warning; NULL means exit 2. trees may be NULL. */
struct catalog *catalog_flags_load(const struct cli_args *args, struct lane_registry *registry,
				   bool as_variants, const struct pairs *trees);

#endif
