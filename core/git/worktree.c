#include "core/git/worktree.h"

#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/process/interrupt.h"
#include "core/process/tool.h"
#include "lib/base/file.h"
#include "lib/base/list.h"

/* Only a folder that holds this file is ever taken for one of ours. */
#define MARKER ".profrun-temporary-worktree"

/* The user's hooks are for the user's checkouts. */
#define GIT(folder, error, ...) \
	tool_output((const char *const[]){ "git", "--no-optional-locks", "--literal-pathspecs", \
					   "-c", "core.hooksPath=/dev/null", __VA_ARGS__, NULL }, \
		    folder, error)

static bool succeeded(char *output)
{
	bool ok = output != NULL;
	free(output);
	return ok;
}

/* With GIT_INDEX_FILE set, a checkout elsewhere would overwrite the user's index. */
static void forget_repository(void)
{
	static const char *const names[] = { "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
					     "GIT_COMMON_DIR", "GIT_PREFIX" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		unsetenv(names[i]);
}

/* The lock shows that the folder's profrun is alive. Gives its descriptor, or -1. */
static int lock_marker(const char *folder, int creation)
{
	AUTO_FREE char *path = path_join(folder, MARKER);
	int fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC | creation, 0600);
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
	    flock(fd, LOCK_EX | LOCK_NB) == 0)
		return fd;
	cleanup_close(&fd);
	return -1;
}

static bool reserve_place(struct worktree *tree, const char *prefix, struct error *error)
{
	const char *given = getenv("TMPDIR"), *parent = given && given[0] == '/' ? given : "/tmp";
	AUTO_FREE char *pattern = path_join(parent, "profrun-against-XXXXXX");
	if (!mkdtemp(pattern))
		return error_errno(error, "cannot make a folder in %s", parent);
	tree->temporary = STEAL(pattern);
	tree->lock = lock_marker(tree->temporary, O_CREAT);
	const char *name = path_base(tree->repository);
	tree->top = path_join(tree->temporary, *name ? name : "tree");
	tree->folder = *prefix ? xasprintf("%s/%.*s", tree->top, (int)strlen(prefix) - 1, prefix)
			       : xstrdup(tree->top);
	return true;
}

bool worktree_plan(struct worktree *tree, const char *folder, const char *revision,
		   struct error *error)
{
	forget_repository();
	tree->repository = GIT(folder, error, "rev-parse", "--show-toplevel");
	if (!tree->repository)
		return error_set(error, "%s must be in a git working tree: %s", folder,
				 error->message);
	AUTO_FREE char *peeled = xasprintf("%s^{commit}", revision);
	tree->commit = GIT(folder, NULL, "rev-parse", "--verify", "--end-of-options", peeled);
	if (!tree->commit || tree->commit[0] == '^')
		return error_set(
			error,
			"there is no commit '%s' in %s; if the clone is shallow, as in many "
			"CI jobs, fetch it first",
			revision, tree->repository);
	AUTO_FREE char *prefix = GIT(folder, error, "rev-parse", "--show-prefix");
	return prefix && reserve_place(tree, prefix, error);
}

static bool check_out_submodules(const char *original, const char *copy, struct error *error);

/* From the user's own copy if that has the commit, which needs no network and no credentials. */
static bool check_out_submodule(const char *original, const char *copy, const char *path,
				struct error *error)
{
	AUTO_FREE char *entry = GIT(copy, error, "ls-tree", "HEAD", "--", path);
	if (!entry || !str_starts(entry, "160000 commit "))
		return entry != NULL; /* .gitmodules may list one that is gone */
	const char *start = entry + strlen("160000 commit ");
	AUTO_FREE char *commit = xstrndup(start, strcspn(start, "\t"));
	AUTO_FREE char *from = path_join(original, path), *to = path_join(copy, path);
	AUTO_FREE char *marker = path_join(from, ".git");
	if (!file_exists(marker) || !succeeded(GIT(from, NULL, "cat-file", "-e", commit)))
		return succeeded(GIT(copy, error, "-c", "submodule.active=.", "submodule", "update",
				     "--checkout", "--recursive", "--", path));
	return succeeded(GIT(copy, error, "clone", "--quiet", "--shared", "--no-checkout", "--",
			     from, to)) &&
	       succeeded(GIT(to, error, "checkout", "--quiet", "--detach", commit)) &&
	       check_out_submodules(from, to, error);
}

static bool check_out_submodules(const char *original, const char *copy, struct error *error)
{
	AUTO_FREE char *keys = GIT(copy, NULL, "config", "--file", ".gitmodules", "--name-only",
				   "--get-regexp", "^submodule\\..*\\.path$");
	AUTO_STRLIST struct strlist list = { 0 };
	strlist_add_split(&list, keys ? keys : "", '\n');
	for (size_t i = 0; i < list.count && !interrupt_pending(); i++) {
		AUTO_FREE char *path =
			GIT(copy, error, "config", "--file", ".gitmodules", "--get", list.items[i]);
		if (!path || !check_out_submodule(original, copy, path, error))
			return error_set(error, "cannot check out the submodule %s: %s",
					 path ? path : list.items[i], error->message);
	}
	return true;
}

/* A profrun that was killed could not remove its own, which may hold a whole build. */
static void remove_abandoned(const char *repository)
{
	static const char key[] = "worktree ";
	AUTO_FREE char *listing = GIT(repository, NULL, "worktree", "list", "--porcelain");
	AUTO_STRLIST struct strlist lines = { 0 };
	strlist_add_split(&lines, listing ? listing : "", '\n');
	/* The first is the main working tree. */
	for (size_t i = 1; i < lines.count; i++) {
		if (!str_starts(lines.items[i], key))
			continue;
		const char *top = lines.items[i] + strlen(key);
		AUTO_FREE char *temporary = path_directory(top);
		int lock = str_equal(top, repository) ? -1 : lock_marker(temporary, 0);
		if (lock >= 0)
			worktree_remove(&(struct worktree){ .repository = xstrdup(repository),
							    .temporary = STEAL(temporary),
							    .top = xstrdup(top),
							    .lock = lock,
							    .registered = true },
					NULL);
	}
}

bool worktree_check_out(struct worktree *tree, struct error *error)
{
	remove_abandoned(tree->repository);
	tree->registered = true;
	/* The catalog's folder may be newer than the revision. */
	return succeeded(GIT(tree->repository, error, "-c", "submodule.recurse=false", "worktree",
			     "add", "--quiet", "--detach", tree->top, tree->commit)) &&
	       check_out_submodules(tree->repository, tree->top, error) &&
	       directory_make(tree->folder, error);
}

/* `git diff` would refresh the index. */
bool worktree_equals_working_tree(const struct worktree *tree)
{
	AUTO_FREE char *edits =
		GIT(tree->repository, NULL, "status", "--porcelain", "--untracked-files=no");
	return str_equal(edits, "") && succeeded(GIT(tree->repository, NULL, "diff-tree", "--quiet",
						     "-r", tree->commit, "HEAD", "--"));
}

static int make_removable(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	if (type == FTW_D || type == FTW_DNR)
		chmod(path, status->st_mode | S_IRWXU);
	return 0;
}

bool worktree_remove(struct worktree *tree, struct error *error)
{
	bool removed = true;
	if (tree->temporary) {
		/* Some builds leave folders that are read-only. */
		nftw(tree->temporary, make_removable, 16, FTW_PHYS | FTW_MOUNT);
		removed = tree_remove(tree->top, error);
		/* Not `prune`, which would also forget the user's worktrees on an absent disk. */
		if (tree->registered)
			free(GIT(tree->repository, NULL, "worktree", "remove", "--force", "--force",
				 tree->top));
		cleanup_close(&tree->lock);
		removed = removed && tree_remove(tree->temporary, error);
	}
	free(tree->repository);
	free(tree->commit);
	free(tree->temporary);
	free(tree->top);
	free(tree->folder);
	*tree = (struct worktree){ 0 };
	return removed;
}
