/* Unpacks a compressed file ahead of its reader, on a thread of its own: unpacking a trace takes
 * nearly as long as analysing it. */
#ifndef LIB_TRACE_UNPACKER_H
#define LIB_TRACE_UNPACKER_H

#include "lib/base/compressed.h"

enum { UNPACKED_BYTES = 256 << 10 };

/* The last piece, and only that, is empty. */
struct unpacked {
	size_t length;
	const char *failure; /* a whole message, or NULL */
	char bytes[UNPACKED_BYTES];
};

struct unpacker;

/* The source is the thread's until the last piece has come. NULL sets errno. */
struct unpacker *unpacker_start(struct decompressor *source);
/* The piece lasts until the next call. None may follow the last. */
const struct unpacked *unpacker_next(struct unpacker *unpacker);
void unpacker_stop(struct unpacker *unpacker); /* accepts NULL */

#endif
