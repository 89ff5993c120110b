#include "core/cli/against.h"

#include "core/against/against.h"
#include "core/cli/catalog_flags.h"
#include "core/cli/run_catalog.h"
#include "core/process/interrupt.h"

static int load_and_run(const struct cli_args *args, struct against *against)
{
	struct lane_registry *registry = catalog_flags_registry(args);
	struct catalog *catalog = catalog_flags_load(args, registry, false, &against->trees);
	if (catalog && !cli_has(args, "dry-run"))
		cli_log(LOG_LEVEL_INFO, "checking out %s (%.12s)", against->revision,
			against->tree.commit);
	int status = catalog ? run_catalog(args, catalog, against) : EXIT_USAGE;
	catalog_free(catalog);
	lane_registry_free(registry);
	return status;
}

int against_run(const struct cli_args *args)
{
	AUTO_ERROR struct error error = { 0 };
	struct against against = { 0 };
	interrupt_catch();
	int status = against_plan(&against, cli_value(args, "catalog"), cli_value(args, "against"),
				  &error)
			     ? load_and_run(args, &against)
			     : cli_fail(EXIT_USAGE, "--against: %s", error.message);
	if (!against_end(&against, &error))
		cli_log(LOG_LEVEL_WARNING,
			"the temporary worktree is left: %s. Delete it, and run `git worktree "
			"prune`",
			error.message);
	return interrupt_pending() ? 128 + interrupt_signal() : status;
}
