/* profrun check: all that can be known about a catalog without running a workload or a hook. */
#include <search.h>
#include <string.h>

#include "core/cli/catalog_flags.h"
#include "core/lane/capture.h"
#include "lib/base/file.h"
#include "lib/base/units.h"

struct checker {
	const struct catalog *catalog;
	void *seen; /* a tree of texts, so that nothing is planned or said twice */
	size_t error_count;
};

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool is_new(struct checker *checker, const char *text)
{
	if (tfind(text, &checker->seen, compare_texts))
		return false;
	tsearch(xstrdup(text), &checker->seen, compare_texts);
	return true;
}

PRINTF_LIKE(4)
static void report(struct checker *checker, const struct workload_spec *spec, enum log_level level,
		   const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	checker->error_count += level == LOG_LEVEL_ERROR;
	if (!is_new(checker, message))
		return;
	if (spec->line)
		cli_log(level, "%s:%u:%u: %s", checker->catalog->path, spec->line, spec->column,
			message);
	else
		cli_log(level, "%s", message);
}

static void plan_lane(struct checker *checker, const struct workload_spec *spec,
		      const struct lane_use *use, const struct launch *launch)
{
	AUTO_JSON json_object *options = json_pairs(&use->options);
	AUTO_FREE char *identity = xasprintf("%s%s", use->lane->name, json_line(options));
	if (!is_new(checker, identity))
		return;
	AUTO_PAIRS struct pairs facts = { 0 };
	pairs_set(&facts, "scope", spec->shell ? "shell" : "direct");
	pairs_set(&facts, "cwd", launch->cwd);
	struct capture *capture = capture_new(&(struct capture_request){
		.lane = use->lane,
		.options = &use->options,
		.run_directory = checker->catalog->directory,
		.artifact_root = "workloads/check",
		.facts = &facts,
		.workload_timeout_ns = spec->timeout_ns,
		.dry_run = true,
	});
	const char *reason = capture_reason(capture);
	if (capture_state(capture) == PROFRUN_BAD_OPTION)
		report(checker, spec, LOG_LEVEL_ERROR, "lane '%s': %s", use->lane->name,
		       reason ? reason : "it refuses its options");
	else if (capture_state(capture) != PROFRUN_OK)
		report(checker, spec, LOG_LEVEL_WARNING, "lane '%s' cannot work here: %s",
		       use->lane->name, reason ? reason : "it gives no reason");
	capture_free(capture);
}

static void check_files(struct checker *checker, const struct workload_spec *spec,
			const struct launch *launch)
{
	AUTO_FREE char *program = path_find_program(launch->argv.items[0],
						    pairs_get(&launch->env, "PATH"), launch->cwd);
	if (!file_is_directory(launch->cwd))
		report(checker, spec, LOG_LEVEL_WARNING, "cwd: there is no folder %s", launch->cwd);
	else if (!program)
		report(checker, spec, LOG_LEVEL_WARNING, "command: there is no program '%s' to run",
		       launch->argv.items[0]);
	if (!file_exists(launch->stdin_path))
		report(checker, spec, LOG_LEVEL_WARNING, "stdin: there is no file %s",
		       launch->stdin_path);
}

static bool check_on_this_host(const struct catalog *catalog)
{
	struct checker checker = { .catalog = catalog };
	for (size_t i = 0; i < catalog->workload_count; i++) {
		const struct workload_spec *spec = catalog->workloads[i].spec;
		CLEANUP(launch_free) struct launch launch = { 0 };
		workload_launch(&catalog->workloads[i], NULL, &launch);
		/* A hook may make what is missing now. */
		if (!launch.setup && !launch.prepare && !launch.uses_scratch)
			check_files(&checker, spec, &launch);
		for (size_t lane = 0; lane < spec->lane_count; lane++)
			plan_lane(&checker, spec, &spec->lanes[lane], &launch);
	}
	tdestroy(checker.seen, free);
	return !checker.error_count;
}

static void print_workloads(const struct catalog *catalog, bool as_json)
{
	size_t count = catalog->workload_count;
	if (!as_json) {
		AUTO_FREE char *path = str_printable(catalog->path ? catalog->path : "the command");
		printf("%s is valid: %s workload%s\n", path, units_format((double)count, NULL).text,
		       count == 1 ? "" : "s");
		return;
	}
	puts("{\"workloads\":[");
	for (size_t i = 0; i < count; i++) {
		AUTO_JSON json_object *workload = workload_to_json(&catalog->workloads[i]);
		printf("%s%s\n", json_line(workload), i + 1 < count ? "," : "");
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
	bool valid = catalog && check_on_this_host(catalog);
	if (valid)
		print_workloads(catalog, cli_has(args, "json"));
	catalog_free(catalog);
	lane_registry_free(registry);
	return valid ? EXIT_OK : EXIT_USAGE;
}

CLI_COMMAND(.name = "check", .rank = 20, .usage = "check -c CATALOG [OPTION...]",
	    .summary = "Validate a catalog and run nothing; --json prints it as resolved.",
	    .flags = catalog_flags, .run = check)
