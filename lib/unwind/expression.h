/* The DWARF expressions that unwind tables use for PLTs, signal frames and realigned stacks. */
#ifndef LIB_UNWIND_EXPRESSION_H
#define LIB_UNWIND_EXPRESSION_H

#include <elfutils/libdw.h>

#include "lib/unwind/snapshot.h"

struct expression_inputs {
	const struct snapshot *memory;
	const uint64_t *registers;
	uint64_t cfa;
};

/* False for a branch or another unknown operation, a stack of over 16 values, or a read outside
 * the snapshot. */
bool expression_evaluate(const Dwarf_Op *operations, size_t count,
			 const struct expression_inputs *inputs, uint64_t *result);

#endif
