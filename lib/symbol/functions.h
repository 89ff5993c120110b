/* Where functions start, from the tables that need no debug information. */
#ifndef LIB_SYMBOL_FUNCTIONS_H
#define LIB_SYMBOL_FUNCTIONS_H

#include "lib/symbol/elf_file.h"
#include "lib/symbol/spans.h"

/* Starts zeroed. The names are borrowed from the files. */
struct functions {
	struct spans spans;
	const char **names;
	size_t name_count;
};

/* `debug` may be unopened. */
void functions_read(struct functions *functions, const struct elf_file *file,
		    const struct elf_file *debug);
/* The symbol that covers the address, as the linker spells it. Never merely the nearest. */
const char *functions_name(const struct functions *functions, uint64_t address);
void functions_free(struct functions *functions);

/* The start of the entry of .eh_frame that covers the address. */
bool functions_unwind_start(const struct elf_file *file, uint64_t address, uint64_t *start);

#endif
