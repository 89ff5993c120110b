/* What the supervisor calls to have a trace analysed while it is being made. */
#ifndef PLUGINS_MEMORY_SINK_H
#define PLUGINS_MEMORY_SINK_H

#include "lib/base/error.h"
#include "plugins/memory/trace_format.h"

struct sink;

/* `words` are those of the supervisor's --analysis options, and end at NULL. */
struct sink *sink_open(const char *const *words, const struct trace_header *header,
		       struct error *error);
/* The payload is aligned to 8 and lasts only for the call. It may lie in memory that the workload
 * can write to. After a failure, only sink_free is called. */
bool sink_feed(struct sink *sink, const struct trace_chunk *chunk, const void *payload,
	       struct error *error);
/* Follows the FINISH chunk, and leaves the results where the lane's summarize finds them. */
bool sink_finish(struct sink *sink, struct error *error);
void sink_free(struct sink *sink);

#endif
