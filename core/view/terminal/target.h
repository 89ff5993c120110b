/* The terminal views: text for people, in which the answer comes last.
 *
 * A reader sees the last screen first. So the details come first, then the lesser caveats, and then
 * the answer (answer.h), whose size is bounded. Whatever is left out is counted, with the way to
 * see it. Results go to one stream and caveats to another. On a terminal, tables are fitted to its
 * width, and in a pipe nothing is cut. */
#ifndef CORE_VIEW_TERMINAL_TARGET_H
#define CORE_VIEW_TERMINAL_TARGET_H

#include "core/view/caveat_groups.h"

struct view_target {
	struct screen results;
	struct screen aside; /* for caveats; with no stream, they are left out */
	const struct selection *selection; /* NULL for every record */
};

/* As caveat_groups_flush, in order with the results: the two streams often share a terminal. */
static inline void target_flush_caveats(const struct view_target *target,
					struct caveat_groups *caveats, size_t kept)
{
	if (target->results.out)
		fflush(target->results.out);
	caveat_groups_flush(caveats, &target->aside, kept);
}

#endif
