/* Finds the function that a user named. */
#ifndef CORE_VIEW_PROFILE_FUNCTION_SEARCH_H
#define CORE_VIEW_PROFILE_FUNCTION_SEARCH_H

#include "core/record/profile.h"

/* Tells for each frame whether it is of that function, or gives NULL if none is.
 *
 * "parse" is also each overload, template instance and compiler's clone of that name. If there are
 * none, it is "json::parse" or "main.parse"; and if there are none of those, it is a glob. Names
 * that resemble it are added to `similar`. */
bool *function_search(const struct profile *profile, const char *typed, struct strlist *similar);
/* Says that there is no such function, and which are similar. Gives false. */
bool function_refuse(const char *typed, const struct strlist *similar, const char *where,
		     struct error *error);
/* "json::parse" for "json::parse<T>(char*) const [clone .cold]". */
char *function_plain_name(const char *name) NEVER_NULL;

#endif
