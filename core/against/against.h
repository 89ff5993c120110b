/* Compares the working tree with another revision of it. It prints nothing.
 *
 *     against_plan      finds the commit, and gives `trees`
 *     catalog_load      with those trees among its overrides
 *     against_compare   checks the revision out, runs the catalog in both trees, and judges it
 *     against_end       removes the revision's tree */
#ifndef CORE_AGAINST_AGAINST_H
#define CORE_AGAINST_AGAINST_H

#include "core/compare/comparison.h"
#include "core/git/worktree.h"
#include "core/run/run.h"

/* Starts zeroed. */
struct against {
	const char *revision; /* borrowed */
	struct worktree tree;
	struct pairs trees;
};

/* `catalog_path` may be NULL, for a command. */
bool against_plan(struct against *against, const char *catalog_path, const char *revision,
		  struct error *error);
/* As run_execute, and with STORE_OK it also gives what the comparison came to. */
enum store_outcome against_compare(struct against *against, const struct run_request *request,
				   struct run_result *result, struct run_outcome *outcome,
				   struct error *error);
bool against_end(struct against *against, struct error *error);

/* Applies from_working_tree. The workloads share one tree, so it gets the files of all, whichever
 * are selected. */
bool against_take_working_files(const struct worktree *tree, const struct catalog *catalog,
				struct error *error);

#endif
