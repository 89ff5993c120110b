/* Numbers distinct strings from 0. Starts zeroed. */
#ifndef CORE_VIEW_PROFILE_NAMES_H
#define CORE_VIEW_PROFILE_NAMES_H

#include "core/record/profile.h"

struct names {
	struct strlist list;
	struct numbered_name *numbers;
};

size_t names_number(struct names *names, const char *name);
bool names_contain(const struct names *names, const char *name);
void names_free(struct names *names);
#define AUTO_NAMES CLEANUP(names_free)

/* The frames of one function, at whatever line, share a number. */
struct function_table {
	size_t count;
	size_t *of_frame; /* by frame number, as in rooted_stacks.h */
	const struct profile_frame **frames; /* the first of each function */
};

struct function_table function_table_of(const struct profile *profile);
void function_table_free(struct function_table *functions);
#define AUTO_FUNCTION_TABLE CLEANUP(function_table_free)

#endif
