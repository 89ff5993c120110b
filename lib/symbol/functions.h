/* Where functions start, from the tables that need no debug information. */
#ifndef LIB_SYMBOL_FUNCTIONS_H
#define LIB_SYMBOL_FUNCTIONS_H

#include "lib/symbol/elf_file.h"
#include "lib/symbol/spans.h"

/* The strings are borrowed from the files. */
struct function_symbol {
	const char *name; /* as the linker spells it */
	uint64_t address;
	const char *file; /* of a static function, the base name of its source; else NULL */
	uint32_t file_number;
};

/* Starts zeroed. */
struct functions {
	struct spans spans;
	struct function_symbol *symbols;
	size_t count;
	const struct function_symbol **by_name; /* made when first needed */
};

/* `debug` may be unopened. Its table may hold only what the file's own leaves out. */
void functions_read(struct functions *functions, const struct elf_file *file,
		    const struct elf_file *debug);
/* The symbol that covers the address. Never merely the nearest. */
const struct function_symbol *functions_find(const struct functions *functions, uint64_t address);
/* For a static function whose name another function has too, its file's name, to be freed. */
char *functions_static_file(struct functions *functions, const struct function_symbol *symbol);
/* The length of a name without its version, and without the suffixes of a compiler's copy or part
 * of the function, as in "parse.constprop.0.cold". */
size_t functions_base_length(const char *name);
void functions_free(struct functions *functions);

/* The start of the entry of .eh_frame that covers the address. */
bool functions_unwind_start(const struct elf_file *file, uint64_t address, uint64_t *start);

#endif
