/* What the lane asks of the supervisor. */
#ifndef PLUGINS_CAUSAL_HELPER_SETTINGS_H
#define PLUGINS_CAUSAL_HELPER_SETTINGS_H

#include <stdint.h>

#include "lib/base/list.h"

struct settings {
	const char *profile_path, *site_cache_path;
	const char *load_window_path; /* NULL unless the workload is a server under a load */
	struct strlist binaries, sources;
	const char *line, *point; /* NULL for any */
	double speedup; /* 0 for any */
	int64_t experiment_ns;
	uint64_t seed;
	bool functions, timer, whole_runs;
};

#endif
