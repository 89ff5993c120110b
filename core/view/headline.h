/* What a lane chose to show first, or else what lane.h promises by default. */
#ifndef CORE_VIEW_HEADLINE_H
#define CORE_VIEW_HEADLINE_H

#include "lib/base/json.h"

/* Appends the names in a summary's "metrics", "tables" or "profiles" that belong in its headline.
 */
void headline_names(const json_object *summary, const char *shape, struct strlist *names);
/* In place of a summary that cannot be read: the record's metrics, which have no units. */
json_object *headline_stand_in(const json_object *capture) NEVER_NULL;

#endif
