/* The metrics that a file's events become. Both functions fill in an entry of `events`, and give
 * its index, or -1 for an event that gets no metric. */
#ifndef PLUGINS_CALLGRIND_EVENTS_H
#define PLUGINS_CALLGRIND_EVENTS_H

#include "plugins/callgrind/reader.h"

/* For a file that has Ir. */
int callgrind_add_valgrind_event(struct callgrind_event *events, const char *name);
/* For any other. The events keep their order, and times become nanoseconds. */
int callgrind_add_other_event(struct callgrind_event *events, const char *name, size_t column,
			      bool from_xdebug);

#endif
