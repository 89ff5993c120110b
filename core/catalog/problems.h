/* Collects what is wrong with a catalog, so that one pass reports all of it in the file's order. */
#ifndef CORE_CATALOG_PROBLEMS_H
#define CORE_CATALOG_PROBLEMS_H

#include "core/catalog/catalog.h"

/* Both count from 1. Line 0 is the command line: such a message names its own flag. */
struct place {
	uint32_t line, column;
};

#define COMMAND_LINE ((struct place){ 0, 0 })

struct problems {
	const char *path;
	struct problem *items;
	size_t count, error_count;
	size_t errors_raised; /* with the repeats, which are stored once */
};

void problem_error(struct problems *problems, struct place at, const char *format, ...)
	PRINTF_LIKE(3);
void problem_warning(struct problems *problems, struct place at, const char *format, ...)
	PRINTF_LIKE(3);
/* True once there are so many errors that reading on would help nobody. */
bool problems_overflow(const struct problems *problems);
/* Moves the messages out, and leaves nothing to free. */
void problems_deliver(struct problems *problems, struct diagnostics *diagnostics);

#endif
