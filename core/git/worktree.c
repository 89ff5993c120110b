#include "core/git/worktree.h"

#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/git/commits.h"
#include "core/git/git.h"
#include "core/git/lfs.h"
#include "core/git/place.h"
#include "core/process/interrupt.h"
#include "lib/base/file.h"

/* In git's own folder for the worktree. Only one that has it is ever taken for ours. It holds
 * `temporary`, and then each of `registered`, with a NUL after every path. */
#define MARKER "profrun-temporary-worktree"

static bool find_origin(struct worktree *tree, const char *folder, const char *revision,
			struct error *error)
{
	tree->commit = commit_resolve(folder, revision, error);
	tree->repository = tree->commit ? GIT(folder, error, "rev-parse", "--show-toplevel") : NULL;
	tree->prefix = tree->repository ? GIT(folder, error, "rev-parse", "--show-prefix") : NULL;
	return tree->prefix != NULL;
}

static void set_folder(struct worktree *tree)
{
	tree->folder = xasprintf("%s/%s", tree->top, tree->prefix);
	tree->folder[strlen(tree->folder) - 1] = '\0';
}

bool worktree_plan(struct worktree *tree, const char *folder, const char *revision,
		   struct error *error)
{
	if (!find_origin(tree, folder, revision, error) ||
	    !place_reserve(tree->repository, &tree->temporary, &tree->top, error))
		return false;
	set_folder(tree);
	return true;
}

/* The lock shows that the worktree's profrun is alive. NULL if it cannot be had. */
static FILE *lock_marker(const char *top, int creation)
{
	AUTO_FREE char *folder = GIT(top, NULL, "rev-parse", "--absolute-git-dir");
	AUTO_FREE char *path = folder ? path_join(folder, MARKER) : NULL;
	int fd = path ? open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC | creation, 0600) : -1;
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
	    flock(fd, LOCK_EX | LOCK_NB) == 0)
		return fdopen(fd, "r+");
	cleanup_close(&fd);
	return NULL;
}

static void mark(struct worktree *tree, const char *repository, const char *top)
{
	if (!tree->marker && (tree->marker = lock_marker(tree->top, O_CREAT)))
		fprintf(tree->marker, "%s%c", tree->temporary, '\0');
	if (tree->marker) {
		fprintf(tree->marker, "%s%c%s%c", top, '\0', repository, '\0');
		fflush(tree->marker);
	}
}

static char *read_marked_path(FILE *marker)
{
	AUTO_FREE char *path = NULL;
	size_t size = 0;
	ssize_t length = getdelim(&path, &size, '\0', marker);
	return length > 1 && !path[length - 1] ? STEAL(path) : NULL;
}

/* Makes the worktree at `top` ours, if a profrun made it and no longer lives. */
static bool claim(struct worktree *tree, const char *top)
{
	tree->marker = lock_marker(top, 0);
	tree->temporary = tree->marker ? read_marked_path(tree->marker) : NULL;
	for (char *path; tree->temporary && (path = read_marked_path(tree->marker)); free(path)) {
		AUTO_FREE char *repository = read_marked_path(tree->marker);
		if (repository)
			pairs_set(&tree->registered, path, repository);
	}
	/* A worktree that has been moved is no longer ours. */
	if (pairs_get(&tree->registered, top))
		return true;
	worktree_leave(tree);
	return false;
}

static void remove_if_abandoned(const char *top)
{
	struct worktree left = { 0 };
	if (claim(&left, top))
		worktree_remove(&left, NULL);
}

bool worktree_take_over(struct worktree *tree, const char *folder, const char *commit,
			const char *top)
{
	if (!find_origin(tree, folder, commit, NULL))
		return false;
	AUTO_FREE char *head = GIT(top, NULL, "rev-parse", "HEAD");
	if (!str_equal(head, commit) || !claim(tree, top))
		return false;
	tree->top = xstrdup(top);
	set_folder(tree);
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
	for (size_t i = 1; i < lines.count; i++)
		if (str_starts(lines.items[i], key) &&
		    !str_equal(lines.items[i] + strlen(key), repository))
			remove_if_abandoned(lines.items[i] + strlen(key));
}

/* Git can report success for a checkout whose files it could not all read. */
static bool check_whole(const char *copy, struct error *error)
{
	AUTO_FREE char *missing = GIT(copy, error, "ls-files", "--deleted");
	if (missing && *missing)
		error_format(error,
			     "git could not check out %.*s; fetch all of that revision first",
			     (int)strcspn(missing, "\n"), missing);
	return str_equal(missing, "");
}

static bool complete(struct worktree *tree, const char *original, const char *copy,
		     struct error *error);

/* As a worktree of the user's own repository, the copy has what that has and can fetch what that
 * can, be it shallow or partial. */
static bool add_worktree(struct worktree *tree, const char *original, const char *copy,
			 const char *commit, struct error *error)
{
	pairs_set(&tree->registered, copy, original);
	if (!succeeded(GIT(original, error, "-c", "core.sparseCheckout=false", "worktree", "add",
			   "--quiet", "--no-checkout", "--detach", copy, commit)))
		return false;
	mark(tree, original, copy);
	return succeeded(GIT(copy, error, "-c", "core.sparseCheckout=false", "reset", "--quiet",
			     "--hard", "--no-recurse-submodules")) &&
	       complete(tree, original, copy, error);
}

/* From the user's own copy if that has the commit, which needs no network and no credentials. */
static bool check_out_submodule(struct worktree *tree, const char *original, const char *copy,
				const char *path, struct error *error)
{
	AUTO_FREE char *entry = GIT(copy, error, "ls-tree", "HEAD", "--", path);
	if (!entry || !str_starts(entry, "160000 commit "))
		return entry != NULL; /* .gitmodules may list one that is gone */
	const char *start = entry + strlen("160000 commit ");
	AUTO_FREE char *commit = xstrndup(start, strcspn(start, "\t"));
	AUTO_FREE char *from = path_join(original, path), *to = path_join(copy, path);
	AUTO_FREE char *marker = path_join(from, ".git");
	if (file_exists(marker) && succeeded(GIT(from, NULL, "cat-file", "-e", commit)))
		return add_worktree(tree, from, to, commit, error);
	return succeeded(GIT(copy, error, "-c", "submodule.active=.", "submodule", "update",
			     "--checkout", "--", path)) &&
	       complete(tree, from, to, error);
}

/* Gives a tree that has just been checked out all that git leaves out of one. */
static bool complete(struct worktree *tree, const char *original, const char *copy,
		     struct error *error)
{
	if (!check_whole(copy, error) || !lfs_complete(original, copy, error))
		return false;
	AUTO_FREE char *keys = GIT(copy, NULL, "config", "--file", ".gitmodules", "--name-only",
				   "--get-regexp", "^submodule\\..*\\.path$");
	AUTO_STRLIST struct strlist list = { 0 };
	strlist_add_split(&list, keys ? keys : "", '\n');
	for (size_t i = 0; i < list.count && !interrupt_pending(); i++) {
		AUTO_FREE char *path =
			GIT(copy, error, "config", "--file", ".gitmodules", "--get", list.items[i]);
		if (!path || !check_out_submodule(tree, original, copy, path, error))
			return error_set(error, "cannot check out the submodule %s: %s",
					 path ? path : list.items[i], error->message);
	}
	return true;
}

bool worktree_check_out(struct worktree *tree, struct error *error)
{
	remove_abandoned(tree->repository);
	/* The catalog's folder may be newer than the revision. */
	return add_worktree(tree, tree->repository, tree->top, tree->commit, error) &&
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

bool worktree_user_tree_is_sparse(const struct worktree *tree)
{
	AUTO_FREE char *setting =
		GIT(tree->repository, NULL, "config", "--bool", "core.sparseCheckout");
	return str_equal(setting, "true");
}

static int make_removable(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	if (type == FTW_D || type == FTW_DNR)
		chmod(path, status->st_mode | S_IRWXU);
	return 0;
}

bool worktree_remove(struct worktree *tree, struct error *error)
{
	/* Some builds leave folders that are read-only. */
	if (tree->temporary)
		nftw(tree->temporary, make_removable, 16, FTW_PHYS | FTW_MOUNT);
	bool removed = !tree->temporary || tree_remove(tree->temporary, error);
	/* Not `prune`, which would also forget the user's worktrees on an absent disk. */
	for (size_t i = tree->registered.count; i-- > 0;)
		free(GIT(tree->registered.items[i].value, NULL, "worktree", "remove", "--force",
			 "--force", tree->registered.items[i].name));
	worktree_leave(tree);
	return removed;
}

void worktree_leave(struct worktree *tree)
{
	cleanup_fclose(&tree->marker);
	pairs_free(&tree->registered);
	free(tree->repository);
	free(tree->commit);
	free(tree->temporary);
	free(tree->top);
	free(tree->prefix);
	free(tree->folder);
	*tree = (struct worktree){ 0 };
}
