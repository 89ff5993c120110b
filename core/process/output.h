/* What a command wrote to one stream: its start and its end, in bounded memory. */
#ifndef CORE_PROCESS_OUTPUT_H
#define CORE_PROCESS_OUTPUT_H

#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/text.h"

enum { OUTPUT_HALF_LIMIT = 512 << 10 };

struct output {
	struct text head, tail;
	uint64_t size; /* of all that was written */
	uint32_t checksum; /* likewise */
};

void output_add(struct output *output, const char *bytes, size_t length);
void output_free(struct output *output);
bool output_is_capped(const struct output *output);
/* A line marks the place of what was left out. */
bool output_store(const struct output *output, const char *path, struct error *error);
/* The last few lines, as valid UTF-8. */
char *output_last_lines(const struct output *output) NEVER_NULL;

#endif
