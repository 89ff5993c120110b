/* A comment's table of verdicts. Rows arrive in any order and leave in order of concern. */
#ifndef CORE_VIEW_EXPORT_MARKDOWN_VERDICTS_H
#define CORE_VIEW_EXPORT_MARKDOWN_VERDICTS_H

#include "core/record/comparison.h"

enum concern {
	GATED_WORSE,
	GATED_BETTER,
	GATED_INCONCLUSIVE,
	UNGATED_WORSE,
	UNGATED_BETTER,
	GATED_SAME,
	GATED_IDENTICAL, /* exact counts that did not move, which are only counted */
	CONCERN_COUNT,
};

/* Starts zeroed. */
struct markdown_verdicts {
	struct strlist rows[CONCERN_COUNT]; /* only as many as could be written */
	size_t counts[CONCERN_COUNT];
};

void markdown_verdicts_add(const struct comparison_row *row, void *verdicts);
void markdown_verdicts_write(FILE *out, const struct markdown_verdicts *verdicts);
void markdown_verdicts_free(struct markdown_verdicts *verdicts);

#endif
