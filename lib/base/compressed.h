/* Reads a file or a pipe that may be compressed with gzip or zstd, as its first bytes show. */
#ifndef LIB_BASE_COMPRESSED_H
#define LIB_BASE_COMPRESSED_H

#include "lib/base/lines.h"

struct decompressor;

/* Borrows both. `path` is for the errors. */
struct decompressor *decompressor_new(int fd, const char *path) NEVER_NULL;
/* Gives how many bytes it read, 0 at the end, or -1 with an error. A stream that stops early gives
 * all that it holds, and then ends. */
ssize_t decompressor_read(struct decompressor *input, char *bytes, size_t capacity,
			  struct error *error);
/* Known after the first read. */
bool decompressor_is_compressed(const struct decompressor *input);
/* Once it has ended: whether the compressed stream stopped early. */
bool decompressor_is_cut(const struct decompressor *input);
void decompressor_free(struct decompressor *input); /* accepts NULL */

/* As lines_open, for a file that may be compressed. lines->source is its decompressor. */
bool lines_open_compressed(struct lines *lines, const char *path, size_t limit,
			   struct error *error);

/* A stream that writes gzip. Close it with file_close. */
FILE *compressed_create(const char *path, struct error *error);

#endif
