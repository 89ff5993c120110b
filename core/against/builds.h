/* Compares commits with one another, two at a time, for bisect and history. It prints nothing.
 *
 * A commit gets one worktree, and a workload's `setup` runs there once, however often the commit is
 * compared; its `cleanup` waits until the tree is removed. Each comparison is an ordinary run, in a
 * numbered folder. One that an earlier process completed is read and not run, so a caller that asks
 * the same questions again is resumed, with the builds that were left. */
#ifndef CORE_AGAINST_BUILDS_H
#define CORE_AGAINST_BUILDS_H

#include "core/against/commit_trees.h"
#include "core/record/comparison.h"
#include "core/run/run.h"

/* Set the first three members, and call builds_open. */
struct builds {
	const struct catalog *catalog; /* loaded with two trees, which only lend it their vars */
	struct session_events events;
	/* Told of each commit that is about to be checked out and built. */
	void (*on_build)(const char *commit);

	char *directory; /* as the user would type it */
	bool resumed;
	size_t comparison_count;
	struct strlist commits; /* each that has been compared */
	/* After builds_compare has failed: the commit that git could not check out, or NULL. */
	const char *unavailable;

	int lock;
	uint64_t working_files; /* a checksum of from_working_tree, as the work began */
	struct commit_trees trees;
	struct strlist hooked; /* workloads whose setup leaves processes running */
};

struct builds_request {
	const struct workload *workload; /* the first of its two variants in the catalog */
	const char *commits[2];
	/* Copied from the workload's, with any changes that the caller wants. */
	struct workload_spec spec;
};

struct commit_comparison {
	char *directory;
	struct record_list records; /* of the two commits */
	struct comparison_row *items;
	size_t count;
	struct comparison_ending ending;
};

/* Takes `output`, or with NULL a folder under profrun-out/ whose name starts with `stem`. A folder
 * with unfinished work is resumed if the stem, the catalog, from_working_tree and the host are the
 * same. */
enum store_outcome builds_open(struct builds *builds, const char *output, const char *stem,
			       struct error *error);
/* False at an error or an interrupt. A commit that fails is no error: its record says so. */
bool builds_compare(struct builds *builds, const struct builds_request *request,
		    struct commit_comparison *comparison, struct error *error);
/* Frees the disk of a commit that will not be compared again. */
void builds_drop(struct builds *builds, const char *commit);
/* Marks the work as done, so that the same command starts afresh. */
bool builds_finish(const struct builds *builds, struct error *error);
/* After an interrupt it leaves builds for the resumed work, and gives their number. The error tells
 * of what could not be tidied up. */
size_t builds_close(struct builds *builds, struct error *error);

/* Adds those that bear on one of its rows, but for kinds that the list has. */
void commit_comparison_caveats(const struct commit_comparison *comparison,
			       const struct comparison_row *row, struct caveat_list *list);
void commit_comparison_free(struct commit_comparison *comparison);
#define AUTO_COMMIT_COMPARISON CLEANUP(commit_comparison_free)

#endif
