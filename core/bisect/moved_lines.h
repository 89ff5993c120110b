/* The source lines behind the functions that moved between two commits. A commit renumbers lines,
 * so they are matched by their text. */
#ifndef CORE_BISECT_MOVED_LINES_H
#define CORE_BISECT_MOVED_LINES_H

#include "core/against/builds.h"

struct moved_line {
	const struct change *change; /* its function's; borrowed */
	char *file, *text; /* the file's name without its folder */
	uint32_t line; /* in the later commit, unless only the earlier one has it */
	uint32_t old_line; /* in the earlier commit, or 0 */
	double values[2], variance;
};

struct moved_lines {
	struct moved_line *items; /* by function, and then the largest first */
	size_t count;
};

/* Call it while both trees are there. Without the source or line numbers, there are none. */
struct moved_lines moved_lines_find(const struct commit_comparison *comparison,
				    const struct changes *changes);
void moved_lines_free(struct moved_lines *lines);

#endif
