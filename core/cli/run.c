#include "core/cli/against.h"
#include "core/cli/catalog_flags.h"
#include "core/cli/run_catalog.h"

static int run_command(const struct cli_args *args)
{
	if (args->operands.count)
		return cli_fail(EXIT_USAGE,
				"unexpected '%s'; give a catalog with -c, or a command after --",
				args->operands.items[0]);
	if (cli_has(args, "against") && cli_has(args, "slurm"))
		return cli_fail(EXIT_USAGE,
				"--against does not go with --slurm; check the revision out on "
				"shared storage, and name both builds as variants");
	if (cli_has(args, "against"))
		return against_run(args);
	struct lane_registry *registry = catalog_flags_registry(args);
	struct catalog *catalog = catalog_flags_load(args, registry, false, NULL);
	int status = catalog ? run_catalog(args, catalog, NULL) : EXIT_USAGE;
	catalog_free(catalog);
	lane_registry_free(registry);
	return status;
}

CLI_COMMAND(.name = "run", .rank = 0,
	    .usage = "[-c CATALOG] [OPTION...]\n[OPTION...] -- COMMAND [ARG...]",
	    .summary = "Time workloads, and profile each with its lanes.", .flags = catalog_flags,
	    .more_flags = run_flags, .run = run_command)
