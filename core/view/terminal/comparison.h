/* The terminal view of a comparison: a table of verdicts for each workload, and what moved. */
#ifndef CORE_VIEW_TERMINAL_COMPARISON_H
#define CORE_VIEW_TERMINAL_COMPARISON_H

#include "core/view/terminal/answer.h"

enum row_choice {
	ROWS_USUAL, /* all but those that neither gate nor say anything */
	ROWS_FEW, /* wall time, and those that gate or have a verdict of change */
	ROWS_ALL,
};

/* Takes the rows in order, and holds only those of one workload. Set the first three members. */
struct comparison_view {
	const struct view_target *target; /* with no stream for results, no row is printed */
	enum row_choice choice;
	const char *more; /* how to see the rows that are left out */

	struct answer answer;
	struct {
		struct comparison_row *items;
		size_t count;
	} rows;
};

/* A comparison_row_function, whose context is the view. */
void comparison_view_add(const struct comparison_row *row, void *view);
/* Prints the last workload's rows. */
void comparison_view_flush(struct comparison_view *view);
/* That, and then the answer. */
void comparison_view_finish(struct comparison_view *view, const struct comparison_ending *ending);
void comparison_view_free(struct comparison_view *view);
#define AUTO_COMPARISON_VIEW CLEANUP(comparison_view_free)

#endif
