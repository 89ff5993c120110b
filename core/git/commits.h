/* Questions about a repository's history. Commits are given and returned as whole hashes. */
#ifndef CORE_GIT_COMMITS_H
#define CORE_GIT_COMMITS_H

#include "lib/base/error.h"
#include "lib/base/list.h"

/* The commit that a revision names, as the user typed it, or NULL. Also takes the variables that
 * tie git to one repository, as a hook has them, out of the environment. */
char *commit_resolve(const char *folder, const char *revision, struct error *error);
/* A line from `first` to `last`, both included, in which each is a parent of the next: the first
 * parent, wherever that leads to `first`. It is an error if `first` is no ancestor of `last`. */
bool commits_between(const char *folder, const char *first, const char *last, struct strlist *line,
		     struct error *error);
/* The line of the branch that `merge` joined to its parent `mainline`, from where it forked. Empty
 * unless there is exactly one such branch. */
void commits_of_branch(const char *folder, const char *merge, const char *mainline,
		       struct strlist *line);
/* All that `last` has and `first` lacks, the oldest first. */
void commits_added(const char *folder, const char *first, const char *last,
		   struct strlist *commits);
bool commit_is_ancestor(const char *folder, const char *commit, const char *later); /* or is it */
void commit_parents(const char *folder, const char *commit, struct strlist *parents);
char *commit_subject(const char *folder, const char *commit) NEVER_NULL; /* "" if unknown */
/* Adds those of `commits` that the repository has, and any between them, each after its parents. */
void commits_in_order(const char *folder, const struct strlist *commits, struct strlist *ordered);

#endif
