/* What a finished search says, for people and as profrun.bisect/v1. */
#ifndef CORE_BISECT_ANSWER_H
#define CORE_BISECT_ANSWER_H

#include "core/bisect/bisect.h"
#include "core/view/terminal/target.h"

void bisect_print(const struct bisect *bisect, const struct view_target *target);
void bisect_write_json(const struct bisect *bisect, FILE *out);

#endif
