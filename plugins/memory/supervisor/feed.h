/* Where the supervisor's chunks go: to the analyser, or first to a flight recorder. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_FEED_H
#define PLUGINS_MEMORY_SUPERVISOR_FEED_H

#include "lib/base/alloc.h"
#include "plugins/memory/trace_format.h"

struct feed {
	void (*put)(void *context, const struct trace_chunk *chunk, const void *payload);
	void *context;
};

static inline void feed_put(const struct feed *feed, struct trace_chunk chunk, const void *payload)
{
	feed->put(feed->context, &chunk, payload);
}

void feed_note(const struct feed *feed, bool invalidates, const char *kind, const char *format, ...)
	PRINTF_LIKE(4);

/* The size of a payload that ends in a text of that length. */
static inline uint32_t feed_size(uint64_t fixed, uint64_t length)
{
	return (uint32_t)(fixed + length + 8) & ~UINT32_C(7);
}

#endif
