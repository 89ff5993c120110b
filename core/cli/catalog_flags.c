#include "core/cli/catalog_flags.h"

#include "core/cli/gate_flag.h"
#include "lib/base/file.h"

const struct cli_flag catalog_flags[] = {
	{ "catalog", 'c', "CATALOG",
	  "the YAML file that lists the workloads (default: " DEFAULT_CATALOG ")" },
	{ "workload", 'w', "GLOB",
	  "only these workloads, by name or NAME[PARAM=VALUE]; may be repeated" },
	{ "tag", 0, "TAG", "only workloads with this tag; may be repeated" },
	{ "lanes", 'l', "A,B", "use these lanes in place of the catalog's; -l none only times" },
	{ "set", 0, "LANE.OPTION=VALUE", "set a lane's option; may be repeated" },
	{ "runs", 'r', "N", "timed executions (default 10); 0 runs only the lanes" },
	{ "warmup", 0, "N", "executions before the timed ones (default 1)" },
	{ "timeout", 0, "DURATION", "end an execution that takes longer, such as 30s" },
	{ "max-time", 0, "DURATION", "how long a comparison may look for a verdict" },
	GATE_FLAG,
	{ NULL },
};

struct lane_registry *catalog_flags_registry(const struct cli_args *args)
{
	AUTO_STRLIST struct strlist directories = { 0 };
	cli_values(args, "lane-path", &directories);
	for (size_t i = 0; i < directories.count; i++)
		if (!file_is_directory(directories.items[i]))
			cli_log(LOG_LEVEL_WARNING, "--lane-path: '%s' is not a folder",
				directories.items[i]);
	return lane_registry_new(strlist_words(&directories));
}

static bool names_one_source(const struct cli_args *args)
{
	AUTO_STRLIST struct strlist catalogs = { 0 };
	cli_values(args, "catalog", &catalogs);
	if (catalogs.count > 1)
		cli_log(LOG_LEVEL_ERROR, "--catalog: give one catalog, not %zu", catalogs.count);
	else if (catalogs.count && args->after_dashes.count)
		cli_log(LOG_LEVEL_ERROR, "give -c CATALOG or a command after --, not both");
	else if (!catalogs.count && !args->after_dashes.count)
		cli_log(LOG_LEVEL_ERROR, "give -c CATALOG, or a command after --; `profrun init` "
					 "writes a " DEFAULT_CATALOG ", which needs neither");
	else
		return true;
	return false;
}

struct catalog *catalog_flags_load(const struct cli_args *args, struct lane_registry *registry,
				   bool as_variants, const struct pairs *trees)
{
	if (!names_one_source(args))
		return NULL;
	AUTO_STRLIST struct strlist lanes = { 0 }, settings = { 0 }, globs = { 0 }, tags = { 0 };
	cli_values(args, "lanes", &lanes);
	cli_values(args, "set", &settings);
	cli_values(args, "workload", &globs);
	cli_values(args, "tag", &tags);
	AUTO_FREE char *all_lanes = lanes.count ? strlist_join(&lanes, ",") : NULL;
	AUTO_STRLIST struct strlist gates = { 0 };
	AUTO_ERROR struct error error = { 0 };
	bool has_gate = gate_flag_read(args, &gates, &error) != NULL;
	if (error.message) {
		cli_log(LOG_LEVEL_ERROR, "%s", error.message);
		return NULL;
	}
	AUTO_FREE char *all_gates = strlist_join(&gates, ",");
	struct catalog_overrides overrides = {
		.runs = cli_value(args, "runs"),
		.warmup = cli_value(args, "warmup"),
		.timeout = cli_value(args, "timeout"),
		.max_time = cli_value(args, "max-time"),
		.lanes = all_lanes,
		.gate = !has_gate     ? NULL
			: gates.count ? all_gates
				      : "none",
		.settings = settings,
		.globs = globs,
		.tags = tags,
		.trees = trees ? *trees : (struct pairs){ 0 },
	};

	CLEANUP(diagnostics_free) struct diagnostics diagnostics = { 0 };
	const char *path = cli_value(args, "catalog");
	const char *const *words = strlist_words(&args->after_dashes);
	struct catalog *catalog;
	if (path)
		catalog = catalog_load(path, &overrides, registry, &diagnostics);
	else if (as_variants)
		catalog = catalog_from_commands(words, &overrides, registry, &diagnostics);
	else
		catalog = catalog_from_argv(words, &overrides, registry, &diagnostics);
	for (size_t i = 0; i < diagnostics.warnings.count; i++)
		cli_log(LOG_LEVEL_WARNING, "%s", diagnostics.warnings.items[i]);
	for (size_t i = 0; i < diagnostics.errors.count; i++)
		cli_log(LOG_LEVEL_ERROR, "%s", diagnostics.errors.items[i]);
	return catalog;
}
