/* from_working_tree: files that every revision gets, such as a benchmark that is newer than it. */
#include <string.h>
#include <sys/stat.h>

#include "core/git/git.h"
#include "core/git/worktree.h"
#include "lib/base/file.h"

/* The path from the top of the repository, with no "." or "..". NULL unless it is below the top. */
static char *from_top(const struct worktree *tree, const char *path)
{
	AUTO_FREE char *whole = xasprintf("%s%s", tree->prefix, path);
	AUTO_TEXT struct text kept = { 0 };
	char *rest;
	for (const char *part = strtok_r(whole, "/", &rest); part;
	     part = strtok_r(NULL, "/", &rest)) {
		const char *last = strrchr(text_string(&kept), '/');
		if (str_equal(part, ".git") || (str_equal(part, "..") && !last))
			return NULL;
		if (str_equal(part, ".."))
			text_truncate(&kept, (size_t)(last - kept.data));
		else if (!str_equal(part, "."))
			text_addf(&kept, "/%s", part);
	}
	return kept.length && path[0] != '/' ? xstrdup(kept.data + 1) : NULL;
}

/* Through a link, the user's own files could be reached and replaced. */
static bool passes_a_link(const char *top, const char *name)
{
	for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
		AUTO_FREE char *folder = xasprintf("%s/%.*s", top, (int)(slash - name), name);
		struct stat status;
		if (lstat(folder, &status) == 0 && S_ISLNK(status.st_mode))
			return true;
	}
	return false;
}

static bool is_present(const char *top, const char *name)
{
	AUTO_FREE char *path = path_join(top, name);
	struct stat status;
	return lstat(path, &status) == 0;
}

/* What git ignores is listed only where the user has named nothing else. */
static bool list_files(const char *top, const char *name, struct strlist *files,
		       struct error *error)
{
	AUTO_FREE char *listing = GIT(top, error, "ls-files", "-z", "--cached", "--others",
				      "--exclude-standard", "--", name);
	if (!listing)
		return false;
	if (!*listing)
		strlist_add(files, name);
	for (const char *file = listing; *file; file += strlen(file) + 1)
		if (is_present(top, file))
			strlist_add(files, file);
	return true;
}

bool worktree_take_from_working_tree(const struct worktree *tree, const char *path,
				     struct error *error)
{
	AUTO_FREE char *name = from_top(tree, path);
	if (!name)
		return error_set(error, "'%s' must be a relative path to a part of %s", path,
				 tree->repository);
	if (!is_present(tree->repository, name))
		return error_set(error, "there is no %s in %s", name, tree->repository);
	if (passes_a_link(tree->repository, name) || passes_a_link(tree->top, name))
		return error_set(error, "'%s' lies behind a symbolic link; name its real place",
				 path);

	/* Files keep their times, so that a build takes none of them for newer than its sources. */
	AUTO_STRLIST struct strlist argv = { 0 };
	strlist_add_split(&argv, "cp -pPR --parents --", ' ');
	size_t words = argv.count;
	AUTO_FREE char *target = path_join(tree->top, name);
	if (!list_files(tree->repository, name, &argv, error) || !tree_remove(target, error))
		return false;
	if (argv.count == words)
		return true;
	strlist_add(&argv, tree->top);
	return succeeded(tool_output(strlist_words(&argv), tree->repository, error));
}

bool working_files_checksum(const char *folder, const char *path, uint32_t *checksum)
{
	AUTO_STRLIST struct strlist files = { 0 }, argv = { 0 };
	if (!list_files(folder, path, &files, NULL) || !files.count)
		return false;
	strlist_add(&argv, "find");
	for (size_t i = 0; i < files.count; i++)
		strlist_add_owned(&argv, xasprintf("./%s", files.items[i]));
	strlist_add_split(&argv, "-type f -exec cksum {} +", ' ');
	return tool_checksum(strlist_words(&argv), folder, checksum);
}
