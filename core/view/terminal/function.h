/* One function of a profile: its cost, its callers, its callees and its hot lines. */
#ifndef CORE_VIEW_TERMINAL_FUNCTION_H
#define CORE_VIEW_TERMINAL_FUNCTION_H

#include "core/view/terminal/lane_table.h"

/* `is_match` is from function_search. Prints each function that it marks, the heaviest first. */
void function_print(const struct block *block, const char *name, const struct profile *profile,
		    size_t column, const bool *is_match);

#endif
