#include "core/against/against.h"

#include "core/catalog/outline.h"
#include "core/compare/one_run.h"
#include "core/process/interrupt.h"
#include "lib/base/file.h"

bool against_plan(struct against *against, const char *catalog_path, const char *revision,
		  struct error *error)
{
	AUTO_FREE char *folder = catalog_directory(catalog_path);
	against->revision = revision;
	if (!worktree_plan(&against->tree, folder, revision, error))
		return false;
	pairs_set(&against->trees, revision, against->tree.folder);
	pairs_set(&against->trees, "working tree", folder);
	return true;
}

/* Only a catalog that the revision has can show that a workload is new. */
static void list_new_workloads(const struct worktree *tree, const struct catalog *catalog,
			       struct strlist *names)
{
	AUTO_FREE char *path =
		catalog->path ? path_join(tree->folder, path_base(catalog->path)) : NULL;
	AUTO_STRLIST struct strlist earlier = { 0 };
	if (!path || file_is_stream(catalog->path) || !outline_workload_names(path, &earlier))
		return;
	for (size_t i = 0; i < catalog->spec_count; i++)
		if (!strlist_contains(&earlier, catalog->specs[i].name))
			strlist_add(names, catalog->specs[i].name);
}

static void describe(const struct against *against, const struct catalog *catalog,
		     struct run_info *info)
{
	const struct worktree *tree = &against->tree;
	info->against = xmalloc(sizeof *info->against);
	*info->against = (struct run_against){ xstrdup(against->revision), xstrdup(tree->commit) };
	list_new_workloads(tree, catalog, &info->against->new_workloads);
	if (worktree_equals_working_tree(tree))
		caveat_add(&info->caveats, "same_on_both_sides",
			   "No tracked file differs from %s, so both sides run the very same "
			   "code. Name the revision before your change, such as HEAD~1.",
			   against->revision);
	if (worktree_user_tree_is_sparse(tree))
		caveat_add(&info->caveats, "input_on_one_side",
			   "The working tree is a sparse checkout, and %s is checked out whole. If "
			   "a workload reads files that it finds by itself, run `git "
			   "sparse-checkout disable` first.",
			   against->revision);
}

bool against_take_working_files(const struct worktree *tree, const struct catalog *catalog,
				struct error *error)
{
	AUTO_STRLIST struct strlist taken = { 0 };
	for (size_t i = 0; i < catalog->spec_count; i++) {
		const struct workload_spec *spec = &catalog->specs[i];
		EACH(path, spec->from_working_tree) {
			if (strlist_contains(&taken, *path))
				continue;
			strlist_add(&taken, *path);
			if (!worktree_take_from_working_tree(tree, *path, error))
				return error_set(error, "%s:%u:%u: from_working_tree: %s",
						 catalog->path, spec->line, spec->column,
						 error->message);
		}
	}
	return directory_make(tree->folder, error);
}

enum store_outcome against_compare(struct against *against, const struct run_request *request,
				   struct run_result *result, struct run_outcome *outcome,
				   struct error *error)
{
	if (!worktree_check_out(&against->tree, error) || interrupt_pending()) {
		error_format(error, "--against: %s",
			     interrupt_pending() ? "interrupted" : error->message);
		return STORE_FAILED;
	}
	CLEANUP(run_info_clear) struct run_info info = { 0 };
	run_info_copy(&info, &request->info);
	describe(against, request->catalog, &info);
	if (!against_take_working_files(&against->tree, request->catalog, error))
		return STORE_REFUSED;
	struct run_request in_trees = *request;
	in_trees.info = info;
	enum store_outcome stored = run_execute(&in_trees, result, error);
	return stored != STORE_OK || one_run_judge(result->directory, NULL, outcome, error)
		       ? stored
		       : STORE_FAILED;
}

bool against_end(struct against *against, struct error *error)
{
	pairs_free(&against->trees);
	return worktree_remove(&against->tree, error);
}
