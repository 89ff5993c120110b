/* A profile stores no source, only a checksum of each file, by which a view knows it again. */
#ifndef CORE_RECORD_SOURCE_FILE_H
#define CORE_RECORD_SOURCE_FILE_H

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/text.h"

/* Refuses anything but a regular file of at most 16 MiB. */
bool source_file_read(const char *path, struct text *content, struct error *error);
uint32_t source_file_checksum(const struct text *content);
/* Whether both exist, and the source was saved after the program was built. */
bool source_file_is_newer(const char *path, const char *program);

#endif
