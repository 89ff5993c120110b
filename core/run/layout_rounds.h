/* After the timed rounds: if the luck of the link could explain a verdict, times the variants in
 * many layouts, and gives their records `layouts`. core/compare/layouts.h judges them. */
#ifndef CORE_RUN_LAYOUT_ROUNDS_H
#define CORE_RUN_LAYOUT_ROUNDS_H

#include "core/run/group.h"

/* `timed_ns` is what the timed rounds took, or were allowed if that is more. */
void layout_rounds_run(struct group *group, int64_t timed_rounds, int64_t timed_ns);

#endif
