#include "core/cli/commit_range.h"

#include <string.h>

#include "core/cli/catalog_flags.h"
#include "core/cli/preflight.h"
#include "core/cli/progress.h"
#include "core/git/commits.h"
#include "core/process/interrupt.h"

static void tell_build(const char *commit)
{
	progress_end();
	cli_log(LOG_LEVEL_INFO, "building %.*s", SHORT_HASH, commit);
}

static bool find_line(struct strlist *line, const char *folder, const char *first, const char *last,
		      struct error *error)
{
	AUTO_FREE char *from = commit_resolve(folder, first, error);
	AUTO_FREE char *to = from ? commit_resolve(folder, last, error) : NULL;
	return to && commits_between(folder, from, to, line, error);
}

static void add_flag(struct cli_args *args, const char *name, const char *value)
{
	EACH(flag, args->flags)
		if (str_equal(flag->name, name) && str_equal(flag->value, value))
			return;
	*ARRAY_ADD(args->flags.items, args->flags.count) =
		(struct pair){ xstrdup(name), xstrdup(value) };
}

/* A lane that --metric names need not be in the catalog. */
static void use_lane_of(const char *metric, struct lane_registry *registry, struct cli_args *args)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_FREE char *name = xstrndup(metric, strcspn(metric, "."));
	const char *rest = metric + strlen(name);
	const struct lane *lane = *rest ? lane_registry_find(registry, name, &error) : NULL;
	if (lane && (!lane->declares_metrics || lane_find_metric(lane, rest + 1)))
		add_flag(args, "lanes", name);
}

static struct catalog *load_catalog(const struct cli_args *given, struct lane_registry *registry,
				    const char *folder)
{
	struct cli_args args = *given;
	AUTO_PAIRS struct pairs trees = { 0 };
	pairs_set(&trees, "older", folder);
	pairs_set(&trees, "newer", folder);
	args.flags = (struct pairs){ 0 };
	EACH(flag, given->flags)
		add_flag(&args, flag->name, flag->value);
	AUTO_STRLIST struct strlist metrics = { 0 };
	cli_values(given, "metric", &metrics);
	EACH(metric, metrics) {
		add_flag(&args, "gate", *metric);
		if (!cli_has(given, "lanes"))
			use_lane_of(*metric, registry, &args);
	}
	struct catalog *catalog = catalog_flags_load(&args, registry, false, &trees);
	pairs_free(&args.flags);
	return catalog;
}

int commit_range_open(struct commit_range *range, const struct cli_args *args, const char *command,
		      const char *first, const char *last)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_FREE char *folder = catalog_directory(cli_value(args, "catalog"));
	range->registry = catalog_flags_registry(args);
	range->catalog = load_catalog(args, range->registry, folder);
	if (!range->catalog || !preflight_check(range->catalog, false))
		return EXIT_USAGE;
	if (!find_line(&range->line, folder, first, last, &error))
		return cli_fail(EXIT_USAGE, "%s", error.message);
	if (range->line.count < 2)
		return cli_fail(EXIT_USAGE, "%s and %s are the same commit", first, last);

	interrupt_catch();
	range->builds = (struct builds){ range->catalog, progress_events(true), tell_build };
	range->builds.events.recorded = NULL;
	AUTO_FREE char *stem = xasprintf("%s-%.*s-%.*s", command, SHORT_HASH, range->line.items[0],
					 SHORT_HASH, range->line.items[range->line.count - 1]);
	enum store_outcome opened =
		builds_open(&range->builds, cli_value(args, "output"), stem, &error);
	if (opened != STORE_OK)
		return cli_fail(opened == STORE_REFUSED ? EXIT_USAGE : EXIT_FAILED, "%s",
				error.message);
	cli_log(LOG_LEVEL_INFO, "%zu commit%s after %.*s; %s %s", range->line.count - 1,
		range->line.count == 2 ? "" : "s", SHORT_HASH, range->line.items[0],
		range->builds.resumed ? "resuming" : "results go to", range->builds.directory);
	return EXIT_OK;
}

int commit_range_fail(const struct commit_range *range, int status, const struct error *error)
{
	progress_end();
	if (interrupt_pending())
		return cli_fail(128 + interrupt_signal(),
				"interrupted; the same command goes on from the results in %s",
				range->builds.directory);
	/* The user is to mend something, and then what was measured no longer holds. */
	if (status == EXIT_USAGE)
		builds_finish(&range->builds, NULL);
	return cli_fail(status, "%s", error->message);
}

void commit_range_close(struct commit_range *range)
{
	AUTO_ERROR struct error error = { 0 };
	size_t left = builds_close(&range->builds, &error);
	if (left)
		cli_log(LOG_LEVEL_INFO,
			"%zu build%s kept for that, in `git worktree list`; any other bisect or "
			"--against here removes them",
			left, left == 1 ? " is" : "s are");
	if (error.message)
		cli_log(LOG_LEVEL_WARNING, "%s", error.message);
	strlist_free(&range->line);
	catalog_free(range->catalog);
	lane_registry_free(range->registry);
}
