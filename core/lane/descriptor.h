/* A lane's shared object and the descriptor that it exports. */
#ifndef CORE_LANE_DESCRIPTOR_H
#define CORE_LANE_DESCRIPTOR_H

#include "core/lane/registry.h"

#define DESCRIPTOR_SYMBOL "profrun_lane_v1"
/* The reason that is given for a sound shared object which is no lane. */
#define DESCRIPTOR_ABSENT \
	"it does not export " DESCRIPTOR_SYMBOL "; a lane defines that with PROFRUN_LANE()"

/* Only in a worker, which ends with WORKER_REFUSED and the reason if the file is no valid lane. */
struct profrun_lane descriptor_load(const char *path);

/* Has a worker describe the file. The error is the reason alone, without the path. */
struct lane *descriptor_read(const char *path, int64_t timeout_ns, struct error *error);
void descriptor_free(struct lane *lane); /* accepts NULL */

#endif
