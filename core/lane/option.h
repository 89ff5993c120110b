/* A lane's options: from what a user typed to what the lane reads. */
#ifndef CORE_LANE_OPTION_H
#define CORE_LANE_OPTION_H

#include "core/lane/registry.h"

#define OPTION_TIMEOUT "timeout"

struct option_number {
	int64_t whole; /* 0 for a REAL */
	double real;
};

/* Whether its type, `allowed` and fallback fit together. */
bool option_check_declaration(const struct profrun_option *declared, struct error *error);
const char *option_type_name(enum profrun_type type);
bool option_is_numeric(enum profrun_type type); /* BOOL too */

/* As a user may spell it. The error names the nearest option. */
const struct lane_option *option_find(const struct lane *lane, const char *name,
				      struct error *error);
/* Reads a value that lane_set_option stored. NULL gives zeros. */
struct option_number option_number(const struct lane_option *option, const char *value);

/* What was given, and the fallbacks of the rest, in the order of declaration. */
void options_resolve(const struct lane *lane, const struct pairs *given, struct pairs *resolved);

#endif
