/* Opens a file's DWARF, however its sections are compressed.
 *
 * libdw unpacks every section that it knows as it opens a file, with zlib, and knows no zstd before
 * 0.189. For the C library's debug file, which nearly every profile needs, that takes longer than
 * all the look-ups. So the sections that are needed are unpacked into a new ELF image in memory,
 * and libdw is given that. */
#ifndef LIB_SYMBOL_DWARF_FILE_H
#define LIB_SYMBOL_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "lib/base/error.h"
#include "lib/symbol/elf_file.h"

enum dwarf_use { DWARF_FOR_NAMES, DWARF_FOR_UNWINDING };

/* Starts zeroed. */
struct dwarf_file {
	Dwarf *dwarf;
	struct elf_file image;
	const Elf_Data *lines; /* .debug_line, or NULL */
};

/* `file` must outlive it. The error gives the cause alone, without the path. */
bool dwarf_file_open(struct dwarf_file *opened, const struct elf_file *file, enum dwarf_use use,
		     struct error *error);
/* libdw looks for a .dwo file with a relative name beside the file that refers to it, and knows
 * where that is only if it has opened it itself. False if nothing has changed. */
bool dwarf_file_reopen_by_path(struct dwarf_file *opened, const struct elf_file *file);
void dwarf_file_close(struct dwarf_file *opened);

#endif
