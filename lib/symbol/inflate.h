/* libdw inflates every section that it knows as it opens a file, with zlib. For the C library's
 * debug file, which nearly every profile needs, that takes longer than all the look-ups. */
#ifndef LIB_SYMBOL_INFLATE_H
#define LIB_SYMBOL_INFLATE_H

#include "lib/symbol/elf_file.h"

/* Hides the compressed sections that naming does not need, and inflates the others if libdeflate
 * is installed. What remains is left to libdw. */
void inflate_debug_sections(struct elf_file *file);

#endif
