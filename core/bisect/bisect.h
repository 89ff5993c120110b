/* Finds the commits at which a figure got worse. It prints nothing.
 *
 *     bisect.c       chooses the figure, turns the search's questions into comparisons of commits
 *                    (core/against/builds.h), and follows a merge into its branch
 *     search.c       decides what to compare next, and knows nothing of git or of measuring
 *     moved_lines.c  the lines behind the functions that moved
 *     answer.c       the result, for people and as JSON */
#ifndef CORE_BISECT_BISECT_H
#define CORE_BISECT_BISECT_H

#include "core/against/builds.h"
#include "core/bisect/moved_lines.h"
#include "core/bisect/search.h"

/* A comparison of two commits, and its row for the figure. */
struct bisect_measure {
	char *from, *to;
	struct commit_comparison comparison;
	const struct comparison_row *row; /* NULL unless both commits gave the figure */
};

struct bisect_step {
	enum finding_kind kind;
	const struct bisect_measure *measure;
	struct strlist candidates; /* the oldest first */
	char *subject; /* of the measure's `to` */
	bool is_merge; /* that commit is one */
	bool branch_is_innocent; /* of a merge: by itself, its branch was not found worse */
	char *merged_by; /* the merge that brought it to the line of BAD, or NULL */
	bool was_profiled;
	const struct changes *changes; /* the functions that moved, by any lane */
	struct moved_lines lines;
};

/* Lanes that show what moved, where the catalog's do not. Each may be NULL. */
struct explainers {
	const struct lane *cpu_time, *instructions, *memory;
};

/* Set the members down to `on_measure`. */
struct bisect {
	struct builds *builds;
	const struct strlist *line; /* from GOOD to BAD */
	const char *metric; /* NULL takes the gated one that moved most */
	struct explainers explainers;
	void (*on_measure)(const struct bisect_measure *measure, enum question_kind kind);

	const struct bisect_measure *whole; /* GOOD against BAD */
	struct {
		struct bisect_step *items;
		size_t count;
	} steps; /* the oldest first; none if BAD is not worse */
	struct strlist undone; /* commits that made it worse, and that later ones made up for */
	struct pairs skipped; /* each commit that could not be measured, and why */

	const struct workload *workload;
	char *figure; /* the metric's full name */
	struct {
		struct bisect_measure **items;
		size_t count;
	} measures;
};

/* STORE_REFUSED if there is no such figure, or GOOD or BAD cannot be measured. */
enum store_outcome bisect_run(struct bisect *bisect, struct error *error);
void bisect_free(struct bisect *bisect);

#endif
