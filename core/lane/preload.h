/* The loader splits LD_PRELOAD at spaces and colons, expands '$', and has no way to quote. */
#ifndef CORE_LANE_PRELOAD_H
#define CORE_LANE_PRELOAD_H

#include "lib/base/error.h"

/* What to put in LD_PRELOAD for a library: its own path, or one through a link in the user's
 * TMPDIR/profrun-UID. The link stays, so that a printed command can still be pasted later. */
char *preload_name(const char *library, struct error *error);
/* The name again, to be freed. For one of profrun's own libraries it is changed so that only
 * glibc's loader finds it: any child may inherit LD_PRELOAD, and under musl's it would die of the
 * library. */
char *preload_hide_from_musl(const char *library, const char *name);

#endif
