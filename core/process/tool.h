/* Runs a program that the core itself needs, such as git, outside any measurement. */
#ifndef CORE_PROCESS_TOOL_H
#define CORE_PROCESS_TOOL_H

#include <stdint.h>

#include "lib/base/error.h"

/* Its standard output without the final line end, or NULL with the tail of its stderr as the error.
 * `cwd` may be NULL. An interrupt that is already pending does not stop it. */
char *tool_output(const char *const *argv, const char *cwd, struct error *error);
/* The CRC-32 of its standard output, however long that is. */
bool tool_checksum(const char *const *argv, const char *cwd, uint32_t *checksum);

#endif
