/* Another revision of the user's project, in a temporary git worktree. The user's files, index,
 * branches and configuration are only read. */
#ifndef CORE_GIT_WORKTREE_H
#define CORE_GIT_WORKTREE_H

#include "lib/base/error.h"

/* Starts zeroed. */
struct worktree {
	char *repository; /* the top of the user's working tree */
	char *commit;
	char *temporary, *top; /* the folder that is ours, and the tree inside it */
	char *folder; /* what corresponds in that tree to the user's folder */
	int lock; /* on a file in `temporary` */
	bool registered; /* git may know of it */
};

/* Finds the repository around `folder` and the commit, and reserves a place. Also takes the
 * variables that tie git to one repository, as a hook has them, out of the environment. */
bool worktree_plan(struct worktree *tree, const char *folder, const char *revision,
		   struct error *error);
/* With its submodules. First removes the worktrees that killed runs left. */
bool worktree_check_out(struct worktree *tree, struct error *error);
bool worktree_equals_working_tree(const struct worktree *tree); /* in its tracked files */
/* Undoes whatever was done, and frees it. */
bool worktree_remove(struct worktree *tree, struct error *error);

#endif
