/* The worktrees of the commits that are being compared, and the workloads that are set up in each.
 *
 * What is known of them is also on the disk, so that a later process can take over those that an
 * interrupted one left. A tree is taken over only if every `setup` in it ran to its end. */
#ifndef CORE_AGAINST_COMMIT_TREES_H
#define CORE_AGAINST_COMMIT_TREES_H

#include "core/catalog/catalog.h"
#include "core/git/worktree.h"

enum { SHORT_HASH = 10 };

/* A workload whose setup has begun in a tree. */
struct set_up {
	size_t group;
	char *kept; /* for its variant */
	struct launch launch; /* has the cleanup that is still due, if any */
	int64_t timeout_ns;
};

struct commit_tree {
	struct worktree worktree;
	struct set_up *items;
	size_t count;
};

struct commit_trees {
	const struct catalog *catalog;
	char *directory; /* absolute; holds the notes, and each {scratch} */
	struct commit_tree *items;
	size_t count;
	struct error untidy; /* what could not be removed */
};

/* Takes over what an earlier process left in `directory`. */
void commit_trees_open(struct commit_trees *trees, const struct catalog *catalog,
		       const char *directory);
struct commit_tree *commit_trees_find(const struct commit_trees *trees, const char *commit);
/* The caller checks its worktree out, and then notes that it is there. */
struct commit_tree *commit_trees_add(struct commit_trees *trees) NEVER_NULL;
bool commit_trees_note(const struct commit_trees *trees, const struct commit_tree *tree,
		       struct error *error);
/* Also runs the cleanups that are due in it. */
void commit_trees_remove(struct commit_trees *trees, struct commit_tree *tree);
/* With `will_resume`, it leaves those that are built and need no cleanup, and gives their number.
 */
size_t commit_trees_close(struct commit_trees *trees, bool will_resume);

struct set_up *set_up_find(const struct commit_tree *tree, const struct workload *workload);
struct set_up *set_up_add(const struct commit_trees *trees, struct commit_tree *tree,
			  const struct workload *workload) NEVER_NULL;
void set_up_clean(struct commit_trees *trees, struct set_up *set_up);

#endif
