#include "core/git/lfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "core/git/git.h"
#include "core/process/interrupt.h"
#include "lib/base/file.h"

enum { POINTER_SIZE_LIMIT = 1024 };

struct trees {
	const char *original, *copy;
	struct error *error;
};

static bool is_pointer(const char *path)
{
	static const char opening[] = "version https://git-lfs.github.com/spec/";
	struct stat status;
	if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_size >= POINTER_SIZE_LIMIT)
		return false;
	char start[sizeof opening - 1];
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && fd_read_all(fd, start, sizeof start) &&
	       memcmp(start, opening, sizeof start) == 0;
}

static bool is_kept_in_lfs(const char *tree, const char *name)
{
	AUTO_FREE char *answer = GIT(tree, NULL, "check-attr", "filter", "--", name);
	return answer && str_ends(answer, ": filter: lfs");
}

static bool fetch(const char *tree, const char *name, struct error *error)
{
	const char *const argv[] = { "env",
				     "GIT_LFS_SKIP_SMUDGE=0",
				     GIT_COMMAND,
				     "-c",
				     "filter.lfs.process=git-lfs filter-process",
				     "checkout-index",
				     "--force",
				     "--",
				     name,
				     NULL };
	return succeeded(tool_output(argv, tree, error));
}

static bool complete_file(const struct trees *trees, const char *name)
{
	struct error *error = trees->error;
	AUTO_FREE char *theirs = path_join(trees->original, name);
	AUTO_FREE char *ours = path_join(trees->copy, name);
	bool lacks = is_pointer(ours);
	if (lacks == is_pointer(theirs) ||
	    !is_kept_in_lfs(lacks ? trees->copy : trees->original, name))
		return true;
	if (!lacks)
		return error_set(error,
				 "%s is only a Git LFS pointer, while the other revision has the "
				 "whole file; run `git lfs pull`",
				 theirs);
	AUTO_ERROR struct error cause = { 0 };
	if (unlink(ours) == 0 && fetch(trees->copy, name, &cause) && !is_pointer(ours))
		return true;
	return error_set(error,
			 "the revision's %s is only a Git LFS pointer; install git-lfs, and run "
			 "`git lfs fetch` for that revision%s%s",
			 name, cause.message ? ": " : "", cause.message ? cause.message : "");
}

static bool complete_folder(const struct trees *trees, const char *name)
{
	AUTO_FREE char *path = path_join(trees->copy, name);
	struct dirent **entries;
	int count = scandir(path, &entries, NULL, NULL);
	if (count < 0)
		return error_errno(trees->error, "%s", path);
	bool ok = true;
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		if (!ok || interrupt_pending() || str_equal(entry->d_name, ".") ||
		    str_equal(entry->d_name, ".."))
			continue;
		AUTO_FREE char *inner = xasprintf("%s%s%s", name, *name ? "/" : "", entry->d_name);
		AUTO_FREE char *whole = path_join(path, entry->d_name);
		struct stat status;
		ok = lstat(whole, &status) == 0 && S_ISDIR(status.st_mode)
			     ? complete_folder(trees, inner)
			     : complete_file(trees, inner);
	}
	free(entries);
	return ok;
}

bool lfs_complete(const char *original, const char *copy, struct error *error)
{
	return complete_folder(&(struct trees){ original, copy, error }, "");
}
