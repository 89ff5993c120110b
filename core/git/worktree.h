/* Another revision of the user's project, in a temporary git worktree.
 *
 * Two things make the trees comparable. Their paths are equally long, and the revision is whole:
 * with its submodules, its Git LFS files and what a sparse checkout leaves out. Where either cannot
 * be had, that is an error. The user's files, index, branches and configuration are only read; git
 * may add the objects that a partial clone lacks. */
#ifndef CORE_GIT_WORKTREE_H
#define CORE_GIT_WORKTREE_H

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/list.h"

/* Starts zeroed. */
struct worktree {
	char *repository; /* the top of the user's working tree */
	char *commit;
	char *temporary, *top; /* the folder that is ours, and the tree, which is in it or is it */
	char *prefix; /* of the user's folder in the repository: empty, or ending in a slash */
	char *folder; /* what corresponds in our tree to the user's folder */
	struct pairs registered; /* each tree that git knows of, to the repository that does */
	FILE *marker; /* locked while we live; says what to remove if we are killed */
};

/* Finds the repository around `folder` and the commit, and reserves a place. Also takes the
 * variables that tie git to one repository, as a hook has them, out of the environment. */
bool worktree_plan(struct worktree *tree, const char *folder, const char *revision,
		   struct error *error);
/* First removes the worktrees that killed runs left. */
bool worktree_check_out(struct worktree *tree, struct error *error);
/* In place of those two: takes the tree of that commit that an earlier profrun left at `top`. */
bool worktree_take_over(struct worktree *tree, const char *folder, const char *commit,
			const char *top);
/* Replaces a file or folder of the revision by the working tree's. `path` starts at the user's
 * folder. What git ignores inside a folder stays behind, as it may have been built there. */
bool worktree_take_from_working_tree(const struct worktree *tree, const char *path,
				     struct error *error);
/* A checksum of what that would copy now. `path` starts at `folder`. */
bool working_files_checksum(const char *folder, const char *path, uint32_t *checksum);
bool worktree_equals_working_tree(const struct worktree *tree); /* in its tracked files */
bool worktree_user_tree_is_sparse(const struct worktree *tree);
/* Undoes whatever was done, and frees it. */
bool worktree_remove(struct worktree *tree, struct error *error);
/* Only frees it. The next checkout in the repository removes it, unless it is taken over first. */
void worktree_leave(struct worktree *tree);

#endif
