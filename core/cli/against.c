#include "core/cli/against.h"

#include <string.h>

#include "core/cli/catalog_flags.h"
#include "core/cli/run.h"
#include "core/git/worktree.h"
#include "core/process/interrupt.h"
#include "core/record/record.h"

static void describe_trees(const struct worktree *tree, const char *revision, struct run_info *info)
{
	info->against = xmalloc(sizeof *info->against);
	*info->against = (struct run_against){ xstrdup(revision), xstrdup(tree->commit) };
	if (worktree_equals_working_tree(tree))
		caveat_add(&info->caveats, "same_on_both_sides",
			   "No tracked file differs from %s, so both sides run the very same "
			   "code. Name the revision before your change, such as HEAD~1.",
			   revision);
}

static int run_in_trees(const struct cli_args *args, struct catalog *catalog, struct worktree *tree)
{
	AUTO_ERROR struct error error = { 0 };
	const char *revision = cli_value(args, "against");
	if (!cli_has(args, "dry-run")) {
		cli_log(LOG_LEVEL_INFO, "checking out %s (%.12s)", revision, tree->commit);
		if (!worktree_check_out(tree, &error) && !interrupt_pending())
			return cli_fail(EXIT_FAILED, "--against: %s", error.message);
	}
	CLEANUP(run_info_clear) struct run_info info = { 0 };
	describe_trees(tree, revision, &info);
	return interrupt_pending() ? EXIT_FAILED : run_catalog(args, catalog, &info);
}

static int load_and_run(const struct cli_args *args, struct worktree *tree, const char *folder)
{
	AUTO_PAIRS struct pairs trees = { 0 };
	pairs_set(&trees, cli_value(args, "against"), tree->folder);
	pairs_set(&trees, "working tree", folder);
	struct lane_registry *registry = catalog_flags_registry(args);
	struct catalog *catalog = catalog_flags_load(args, registry, false, &trees);
	int status = catalog ? run_in_trees(args, catalog, tree) : EXIT_USAGE;
	catalog_free(catalog);
	lane_registry_free(registry);
	return status;
}

int against_run(const struct cli_args *args)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_FREE char *folder = catalog_directory(cli_value(args, "catalog"));
	struct worktree tree = { 0 };
	interrupt_catch();
	int status = worktree_plan(&tree, folder, cli_value(args, "against"), &error)
			     ? load_and_run(args, &tree, folder)
			     : cli_fail(EXIT_USAGE, "--against: %s", error.message);
	if (!worktree_remove(&tree, &error))
		cli_log(LOG_LEVEL_WARNING,
			"the temporary worktree is left: %s. Delete it, and run `git worktree "
			"prune`",
			error.message);
	return interrupt_pending() ? 128 + interrupt_signal() : status;
}
