/* heaptrack's script compresses its data with zstd or gzip, whichever is installed. */
#ifndef PLUGINS_HEAPTRACK_UNPACK_H
#define PLUGINS_HEAPTRACK_UNPACK_H

#include <stdint.h>

#include "lib/base/error.h"

/* Gives `path` if the file is plain, else `scratch` with the file's content of at most `limit`
 * bytes; NULL at an error. A stream that stops early gives what it holds. */
const char *heaptrack_unpack(const char *path, const char *scratch, uint64_t limit,
			     struct error *error);

#endif
