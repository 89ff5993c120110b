/* A function's source with each line's cost: of one variant, or of two side by side. */
#ifndef CORE_VIEW_TERMINAL_LISTING_H
#define CORE_VIEW_TERMINAL_LISTING_H

#include "core/view/caveat_groups.h"
#include "core/view/source/source_lines.h"

struct listing_side {
	const char *variant; /* or NULL */
	const char *unit;
	const struct line_cost *file;
	struct source_texts *texts;
};

/* Takes one side or two. What is amiss with the source becomes a caveat. */
void listing_print(const struct screen *screen, const struct listing_side *sides, size_t count,
		   struct caveat_groups *caveats);

#endif
