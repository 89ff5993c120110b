/* The source line of each address in one unit of DWARF.
 *
 * A linker that discards a function leaves its lines in place, at address 0, from where a long one
 * reaches into live code. libdw sorts all rows into one list, so it cannot tell whose they are.
 * This keeps each sequence of rows apart, and drops those of discarded code. */
#ifndef LIB_SYMBOL_LINE_TABLE_H
#define LIB_SYMBOL_LINE_TABLE_H

#include "lib/symbol/spans.h"

struct line_row {
	uint64_t address;
	uint32_t file, line; /* `file` is an index for dwarf_filesrc */
};

/* Starts zeroed, and lasts as long as the process. */
struct line_table {
	struct line_row *rows;
	size_t count;
	struct spans sequences; /* each has its first row in its upper half, and its length below */
};

/* Reads the line program at the start of `bytes`, as far as it is sound. */
void line_table_read(struct line_table *table, const uint8_t *bytes, size_t size);
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);

#endif
