/* heaptrack's script compresses its data with zstd or gzip, whichever is installed. */
#ifndef PLUGINS_HEAPTRACK_UNPACK_H
#define PLUGINS_HEAPTRACK_UNPACK_H

#include "lib/base/lines.h"

struct unpacker;

/* Has newly opened `lines` unpack their file as they read it. NULL if the file is plain. A stream
 * that stops early gives what it holds. */
struct unpacker *unpacker_attach(struct lines *lines);
void unpacker_free(struct unpacker *unpacker); /* accepts NULL */

#endif
