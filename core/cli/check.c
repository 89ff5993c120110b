/* profrun check: all that can be known about a catalog without running a workload or a hook. */
#include "core/cli/catalog_flags.h"
#include "core/cli/preflight.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

static void print_workloads(const struct catalog *catalog, bool as_json)
{
	size_t count = catalog->workload_count;
	if (!as_json) {
		AUTO_FREE char *path = str_printable(catalog->path ? catalog->path : "the command");
		printf("%s is valid: %s workload%s\n", path, units_format((double)count, NULL).text,
		       count == 1 ? "" : "s");
		return;
	}
	puts("{\"schema\":\"profrun.check/v1\",\"workloads\":[");
	for (size_t i = 0; i < count; i++) {
		AUTO_PLANNED struct planned_workload planned = { 0 };
		workload_plan(&catalog->workloads[i], &planned);
		printf("%s%s\n", planned.line, i + 1 < count ? "," : "");
	}
	puts("]}");
}

static int check(const struct cli_args *args)
{
	if (args->operands.count)
		return cli_fail(EXIT_USAGE, "to check a catalog, use: profrun check -c %s",
				args->operands.items[0]);
	struct lane_registry *registry = catalog_flags_registry(args);
	struct catalog *catalog = catalog_flags_load(args, registry, false, NULL);
	bool valid = catalog && preflight_check(catalog, true);
	if (valid)
		print_workloads(catalog, cli_has(args, "json"));
	catalog_free(catalog);
	lane_registry_free(registry);
	return valid ? EXIT_OK : EXIT_USAGE;
}

CLI_COMMAND(.name = "check", .rank = 20, .usage = "check [-c CATALOG] [OPTION...]",
	    .summary = "Validate a catalog and run nothing; --json prints it as resolved.",
	    .flags = catalog_flags, .run = check)
