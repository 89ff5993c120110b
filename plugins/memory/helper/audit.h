/* Finds what the trace does not hold, and says so in its notes. */
#ifndef PLUGINS_MEMORY_HELPER_AUDIT_H
#define PLUGINS_MEMORY_HELPER_AUDIT_H

#include "plugins/memory/helper/feed.h"
#include "plugins/memory/helper/segment.h"

struct audit *audit_new(const struct segment *segment, int workload_pid, const char *program);
void audit_image(struct audit *audit, const struct ring_image *image);
/* Takes the launches that processes have posted. */
void audit_launches(struct audit *audit, bool last);
/* Whether the image that began then went on to start another program in its place. */
bool audit_was_replaced(const struct audit *audit, struct ring_pid pid, uint64_t began);
/* The ring holds something that no writer would put there. */
void audit_damage(struct audit *audit);
void audit_report(const struct audit *audit, const struct feed *feed);
void audit_free(struct audit *audit);

#endif
