/* Finds what the trace does not hold, and says so in its notes. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_COVERAGE_H
#define PLUGINS_MEMORY_SUPERVISOR_COVERAGE_H

#include "lib/ring/segment.h"
#include "plugins/memory/shared.h"
#include "plugins/memory/supervisor/feed.h"

struct coverage *coverage_new(const struct segment *segment, int workload_pid, const char *program);
void coverage_image(struct coverage *coverage, const struct ring_image *image);
/* Takes the launches that processes have posted. */
void coverage_launches(struct coverage *coverage, bool last);
/* The ring holds something that no writer would put there. */
void coverage_damage(struct coverage *coverage);
void coverage_report(struct coverage *coverage, const struct tracer_settings *settings,
		     const struct feed *feed);
void coverage_free(struct coverage *coverage);

#endif
