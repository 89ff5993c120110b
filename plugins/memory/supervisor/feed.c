#include "plugins/memory/supervisor/feed.h"

#include <string.h>

void feed_note(const struct feed *feed, bool invalidates, const char *kind, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);
	size_t length = strlen(message);
	uint32_t size = feed_size(sizeof(struct trace_note), length);
	AUTO_FREE struct trace_note *payload = xcalloc(1, size);
	payload->invalidates = invalidates;
	snprintf(payload->kind, sizeof payload->kind, "%s", kind);
	memcpy(payload->message, message, length);
	feed_put(feed, (struct trace_chunk){ TRACE_CHUNK_NOTE, size }, payload);
}
