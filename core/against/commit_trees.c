#include "core/against/commit_trees.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

#include "core/process/tool.h"
#include "core/run/run.h"
#include "lib/base/file.h"

/* A file named by a commit and this ending holds the path of its tree. */
#define NOTE ".tree"

static char *note_path(const struct commit_trees *trees, const char *commit)
{
	return xasprintf("%s/%s" NOTE, trees->directory, commit);
}

static char *kept_path(const struct commit_trees *trees, const struct commit_tree *tree,
		       const struct workload *workload)
{
	return xasprintf("%s/%.*s-%zu", trees->directory, SHORT_HASH, tree->worktree.commit,
			 workload->group);
}

struct set_up *set_up_find(const struct commit_tree *tree, const struct workload *workload)
{
	EACH(set_up, *tree)
		if (set_up->group == workload->group)
			return set_up;
	return NULL;
}

struct set_up *set_up_add(const struct commit_trees *trees, struct commit_tree *tree,
			  const struct workload *workload)
{
	const struct workload_spec *spec = workload->spec;
	struct set_up *set_up = ARRAY_ADD(tree->items, tree->count);
	set_up->group = workload->group;
	set_up->kept = kept_path(trees, tree, workload);
	set_up->timeout_ns = spec->hook_timeout_ns ? spec->hook_timeout_ns : spec->timeout_ns;
	AUTO_FREE char *name = xstrndup(tree->worktree.commit, SHORT_HASH);
	AUTO_FREE char *scratch = path_join(set_up->kept, "scratch");
	struct variant variant = *workload->variant;
	variant.name = name;
	variant.directory = tree->worktree.folder;
	workload_launch(&(struct workload){ 0, 0, spec, &variant, workload->params }, scratch,
			&set_up->launch);
	return set_up;
}

void set_up_clean(struct commit_trees *trees, struct set_up *set_up)
{
	AUTO_FREE char *script = STEAL(set_up->launch.cleanup);
	if (!script || !file_is_directory(set_up->launch.cwd))
		return;
	AUTO_STRLIST struct strlist argv = { 0 };
	strlist_add(&argv, "timeout");
	strlist_add_owned(&argv, xasprintf("%.3f", (double)set_up->timeout_ns / 1e9));
	strlist_add(&argv, "env");
	EACH(variable, set_up->launch.env)
		strlist_add_owned(&argv, xasprintf("%s=%s", variable->name, variable->value));
	strlist_add_all(&argv, (const char *const[]){ "/bin/sh", "-c", script, NULL });
	AUTO_ERROR struct error error = { 0 };
	free(tool_output(strlist_words(&argv), set_up->launch.cwd, &error));
	if (error.message)
		error_format(&trees->untidy, "a `cleanup` failed: %s", error.message);
}

struct commit_tree *commit_trees_find(const struct commit_trees *trees, const char *commit)
{
	EACH(tree, *trees)
		if (str_equal(tree->worktree.commit, commit))
			return tree;
	return NULL;
}

struct commit_tree *commit_trees_add(struct commit_trees *trees)
{
	return ARRAY_ADD(trees->items, trees->count);
}

bool commit_trees_note(const struct commit_trees *trees, const struct commit_tree *tree,
		       struct error *error)
{
	AUTO_FREE char *path = note_path(trees, tree->worktree.commit);
	return directory_make(trees->directory, error) &&
	       file_replace(path, tree->worktree.top, strlen(tree->worktree.top), error);
}

static void forget(struct commit_tree *tree)
{
	EACH(set_up, *tree) {
		free(set_up->kept);
		launch_free(&set_up->launch);
	}
	free(tree->items);
	worktree_leave(&tree->worktree);
	*tree = (struct commit_tree){ 0 };
}

void commit_trees_remove(struct commit_trees *trees, struct commit_tree *tree)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_FREE char *note =
		tree->worktree.commit ? note_path(trees, tree->worktree.commit) : NULL;
	if (note)
		tree_remove(note, &error);
	EACH(set_up, *tree) {
		set_up_clean(trees, set_up);
		tree_remove(set_up->kept, &error);
	}
	if (!worktree_remove(&tree->worktree, &error) || error.message)
		error_format(
			&trees->untidy,
			"a temporary build is left: %s. Delete it, and run `git worktree prune`",
			error.message);
	forget(tree);
}

static bool is_built(const struct commit_tree *tree)
{
	EACH(set_up, *tree) {
		AUTO_FREE char *path = path_join(set_up->kept, RUN_KEPT_SET_UP);
		if (!file_exists(path))
			return false;
	}
	return tree->count > 0;
}

static void take_over(struct commit_trees *trees, const char *commit)
{
	const struct catalog *catalog = trees->catalog;
	AUTO_FREE char *note = note_path(trees, commit);
	AUTO_TEXT struct text top = { 0 };
	struct commit_tree *tree = commit_trees_add(trees);
	if (file_read(note, PATH_MAX, &top, NULL) &&
	    worktree_take_over(&tree->worktree, catalog->directory, commit, text_string(&top))) {
		for (size_t i = 0; i < catalog->workload_count; i += 2) {
			AUTO_FREE char *kept = kept_path(trees, tree, &catalog->workloads[i]);
			if (file_exists(kept))
				set_up_add(trees, tree, &catalog->workloads[i]);
		}
	}
	if (!is_built(tree))
		commit_trees_remove(trees, tree);
}

void commit_trees_open(struct commit_trees *trees, const struct catalog *catalog,
		       const char *directory)
{
	*trees = (struct commit_trees){ catalog, path_absolute(directory) };
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, alphasort);
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *commit = xstrndup(entry->d_name, strcspn(entry->d_name, "."));
		if (str_equal(entry->d_name + strlen(commit), NOTE))
			take_over(trees, commit);
	}
	free(entries);
}

static bool needs_cleanup(const struct commit_tree *tree)
{
	EACH(set_up, *tree)
		if (set_up->launch.cleanup)
			return true;
	return false;
}

size_t commit_trees_close(struct commit_trees *trees, bool will_resume)
{
	size_t left = 0;
	EACH(tree, *trees) {
		if (will_resume && is_built(tree) && !needs_cleanup(tree)) {
			forget(tree);
			left++;
		} else {
			commit_trees_remove(trees, tree);
		}
	}
	if (trees->directory && !left)
		tree_remove(trees->directory, NULL);
	free(STEAL(trees->items));
	free(STEAL(trees->directory));
	trees->count = 0;
	return left;
}
