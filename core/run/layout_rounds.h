/* After the timed rounds: if the luck of the link could explain or hide a change, times the
 * variants in many layouts, and gives their records `layouts`. core/compare/layouts.h judges them.
 */
#ifndef CORE_RUN_LAYOUT_ROUNDS_H
#define CORE_RUN_LAYOUT_ROUNDS_H

#include "core/run/group.h"

/* What the timed rounds spent, and how long they might have taken. */
struct timed_effort {
	int64_t rounds, took_ns, allowed_ns;
};

void layout_rounds_run(struct group *group, struct timed_effort timed);

#endif
