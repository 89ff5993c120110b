#ifndef PLUGINS_WSS_REWRITE_H
#define PLUGINS_WSS_REWRITE_H

#include "plugins/wss/region.h"

/* Copies the recording's file to `path`, with only the region's rows in its table and the summary
 * under the table recomputed from them. */
bool rewrite_recording(const struct recording *recording, const struct region *region,
		       const char *path, struct error *error);

#endif
