#ifndef CORE_LAYOUT_RELINK_H
#define CORE_LAYOUT_RELINK_H

#include "core/layout/link.h"
#include "lib/stats/random.h"

/* Repeats the link that made `original`, with random padding before its inputs, or with none if
 * `random` is NULL. It writes only in `folder`, and gives the path of the new file, or NULL. */
char *relink(const struct link *link, const char *original, struct random *random,
	     const char *folder, struct error *error);

#endif
