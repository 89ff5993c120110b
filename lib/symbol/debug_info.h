/* Source lines and inlined calls, from DWARF. */
#ifndef LIB_SYMBOL_DEBUG_INFO_H
#define LIB_SYMBOL_DEBUG_INFO_H

#include "lib/symbol/elf_file.h"
#include "lib/symbol/symbol.h"

/* As DWARF spells them, and borrowed from it. Each may be NULL. */
struct debug_frame {
	const char *function, *file;
	const char *directory; /* where a relative `file` starts */
	uint32_t line;
};

struct debug_info;

struct debug_info *debug_info_new(struct elf_file *file); /* NULL if it has none */
/* Innermost first. Gives how many, which is 0 for code that it does not describe. */
size_t debug_info_lookup(struct debug_info *info, uint64_t address,
			 struct debug_frame frames[SYMBOL_DEPTH_LIMIT]);

#endif
