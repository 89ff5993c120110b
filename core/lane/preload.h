/* The loader splits LD_PRELOAD at spaces and colons, expands '$', and has no way to quote. */
#ifndef CORE_LANE_PRELOAD_H
#define CORE_LANE_PRELOAD_H

#include "lib/base/error.h"

/* What to put in LD_PRELOAD for a library: its own path, or one through a link in the user's
 * TMPDIR/profrun-UID. The link stays, so that a printed command can still be pasted later. */
char *preload_name(const char *library, struct error *error);

#endif
