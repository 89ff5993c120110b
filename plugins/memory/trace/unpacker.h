/* Unpacks a zstd file ahead of its reader, on a thread of its own: unpacking a trace takes nearly
 * as long as analysing it. */
#ifndef PLUGINS_MEMORY_TRACE_UNPACKER_H
#define PLUGINS_MEMORY_TRACE_UNPACKER_H

#include <stdbool.h>
#include <stddef.h>

enum { UNPACKED_BYTES = 256 << 10 };

/* The last piece, and only that, is empty. */
struct unpacked {
	size_t length;
	bool cut; /* the file ended inside a frame */
	const char *failure; /* or NULL */
	char bytes[UNPACKED_BYTES];
};

struct unpacker;

/* The first bytes, at most UNPACKED_BYTES, have been read already. NULL sets errno. */
struct unpacker *unpacker_start(int fd, const void *first_bytes, size_t length);
/* The piece lasts until the next call. None may follow the last. */
const struct unpacked *unpacker_next(struct unpacker *unpacker);
void unpacker_stop(struct unpacker *unpacker); /* accepts NULL */

#endif
