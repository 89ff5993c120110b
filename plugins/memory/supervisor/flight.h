/* A flight recorder: keeps the first or the last part of a trace, in a fixed amount of memory.
 * Every thread of every process is cut at the same instant, so that what is kept has no holes. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_FLIGHT_H
#define PLUGINS_MEMORY_SUPERVISOR_FLIGHT_H

#include <stddef.h>

#include "plugins/memory/supervisor/feed.h"

enum flight_policy { FLIGHT_OVERWRITE_OLDEST, FLIGHT_STOP_WHEN_FULL, FLIGHT_POLICIES };
enum { FLIGHT_LEAST_CAPACITY = 4096 };

extern const char *const flight_policy_names[FLIGHT_POLICIES];

struct flight *flight_new(size_t capacity, enum flight_policy policy, struct feed output);
struct feed flight_input(struct flight *flight);
/* Passes on what was kept, the ends of the processes and the report, and frees the recorder. */
void flight_finish(struct flight *flight);

#endif
