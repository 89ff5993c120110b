/* The last screen of a run or a comparison: what got worse and why, what failed, and the few
 * caveats that bear on that. It keeps only the first few of each, however large the run. */
#ifndef CORE_VIEW_TERMINAL_ANSWER_H
#define CORE_VIEW_TERMINAL_ANSWER_H

#include "core/view/terminal/target.h"

enum { ANSWER_WORSE_LIMIT = 6, ANSWER_FAILURE_LIMIT = 2, ANSWER_TAIL_LINES = 2 };

/* Starts zeroed. Give it the comparison's rows, and then the records. */
struct answer {
	struct worse_row {
		struct comparison_row row;
		bool is_first; /* of its workload */
	} worse[ANSWER_WORSE_LIMIT];
	size_t worse_kept, worse_count;
	char *latest_worse; /* its workload */
	size_t failed_rows; /* gated ones that a failure left without a verdict */
	struct strlist judged_lanes; /* those that gate or explain any row */

	struct failure {
		char *workload, *cause, *tail;
		struct strlist variants; /* all that failed in this way */
	} failures[ANSWER_FAILURE_LIMIT];
	size_t failures_kept, other_failures;

	struct caveat_groups caveats;
};

void answer_add_row(struct answer *answer, const struct comparison_row *row);
/* Gives whether the answer will tell all that is known of it. */
bool answer_add_failure(struct answer *answer, const struct record *record);
/* With `only_judged`, it passes over those of usable lanes that have no part in a verdict. */
void answer_add_caveats(struct answer *answer, const struct record *record,
			const struct selection *selection, bool only_judged);
void answer_print(struct answer *answer, const struct view_target *target,
		  const struct comparison_ending *ending);
void answer_free(struct answer *answer);

#endif
