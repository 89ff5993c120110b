/* Source lines and inlined calls, from DWARF. */
#ifndef LIB_SYMBOL_DEBUG_INFO_H
#define LIB_SYMBOL_DEBUG_INFO_H

#include <elfutils/libdw.h>

#include "lib/base/error.h"
#include "lib/symbol/elf_file.h"
#include "lib/symbol/symbol.h"

/* As DWARF spells them, and borrowed from it. Each may be NULL. */
struct debug_frame {
	const char *function, *file;
	const char *directory; /* where a relative `file` starts */
	uint32_t line;
	Dwarf_Die entry; /* if `function` is set */
};

struct debug_info;

/* NULL if it has none. What cannot be read, now or in a later look-up, is described in `problem`
 * with its remedy. Both arguments must outlive the result. */
struct debug_info *debug_info_new(const struct elf_file *file, struct error *problem);
/* Innermost first. Gives how many, which is 0 for code that it does not describe. */
size_t debug_info_lookup(struct debug_info *info, uint64_t address,
			 struct debug_frame frames[SYMBOL_DEPTH_LIMIT]);
/* For a static function whose name another file's function has too, the end of its own file's path,
 * to be freed. `is_shared` is what the symbol table says of that. */
char *debug_info_static_file(struct debug_info *info, struct debug_frame *frame, bool is_shared);

#endif
