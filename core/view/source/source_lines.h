/* Which lines of a source file to show, and which lines of two versions of it go together. */
#ifndef CORE_VIEW_SOURCE_SOURCE_LINES_H
#define CORE_VIEW_SOURCE_SOURCE_LINES_H

#include "core/view/profile/line_costs.h"
#include "core/view/source/source_text.h"

/* For each line number of the text, whether it belongs to the function whose costs are `file`. A
 * profile has no function's bounds, so they are guessed from its name and its closing brace. */
bool *source_lines_of_function(const struct source_text *text, const struct line_cost *file)
	NEVER_NULL;

struct line_pairs {
	struct line_pair {
		size_t numbers[2]; /* 0 on the side that lacks the line */
	} * items;
	size_t count;
};

/* Every line of both, in order. False if they differ too widely. The caller frees the items. */
bool source_lines_pair(const struct source_text *first, const struct source_text *second,
		       struct line_pairs *pairs);

#endif
