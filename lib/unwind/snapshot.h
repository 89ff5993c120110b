/* A thread at one moment: its registers, and a copy of the top of its stack. */
#ifndef LIB_UNWIND_SNAPSHOT_H
#define LIB_UNWIND_SNAPSHOT_H

#include <stdbool.h>
#include <string.h>

#include "lib/unwind/registers.h"

struct snapshot {
	uint64_t registers[REGISTER_COUNT];
	const unsigned char *stack; /* from the stack pointer up */
	size_t stack_size;
	bool stack_goes_on; /* the copy stopped at its limit */
	bool only_pc_and_sp; /* all that /proc tells of a blocked thread; leave the others 0 */
};

/* Leaves `word` alone if the address is outside the copy. */
static inline bool snapshot_read(const struct snapshot *snapshot, uint64_t address, uint64_t *word)
{
	uint64_t at = address - snapshot->registers[REGISTER_SP];
	if (at >= snapshot->stack_size || snapshot->stack_size - at < sizeof *word)
		return false;
	memcpy(word, snapshot->stack + at, sizeof *word);
	return true;
}

#endif
