/* Reads Coz's formats: tab-separated key=value lines, and JSON Lines. */
#ifndef PLUGINS_CAUSAL_READER_H
#define PLUGINS_CAUSAL_READER_H

#include "plugins/causal/profile.h"

enum {
	CAUSAL_LINE_LIMIT = 64 << 10,
	CAUSAL_RECORD_LIMIT = 5 * 1000 * 1000,
	CAUSAL_POINT_LIMIT = 1000,
};

/* Into a zeroed profile, which must be freed also after an error. */
bool causal_profile_read(struct causal_profile *profile, const char *path, struct error *error);

#endif
