/* Finds what the trace does not hold, and says so in its notes. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_COVERAGE_H
#define PLUGINS_MEMORY_SUPERVISOR_COVERAGE_H

#include "plugins/memory/supervisor/feed.h"
#include "plugins/memory/supervisor/segment.h"

struct coverage *coverage_new(const struct segment *segment, int workload_pid, const char *program);
void coverage_image(struct coverage *coverage, const struct ring_image *image);
/* Takes the launches that processes have posted. */
void coverage_launches(struct coverage *coverage, bool last);
/* Whether the image that began then went on to start another program in its place. */
bool coverage_was_replaced(const struct coverage *coverage, struct ring_pid pid, uint64_t began);
/* The ring holds something that no writer would put there. */
void coverage_damage(struct coverage *coverage);
void coverage_report(const struct coverage *coverage, const struct feed *feed);
void coverage_free(struct coverage *coverage);

#endif
