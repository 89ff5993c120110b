/* Names an offset in an ELF file: function, source line and inlined callers.
 *
 * A name is either right or withheld. A file is used only if it has the id that the caller saw, a
 * debug file only if it belongs to that build, and a symbol only if it covers the address. What
 * cannot be named is called by its module and offset, and the module's state or problem says why.
 * Functions come from the symbol table (functions.h), and lines and inlined calls from DWARF
 * (debug_info.h). Both are read when first needed. One thread may use a symbolizer at a time.
 *
 * Debug files are found by build id and by debuglink, beside the file and under /usr/lib/debug and
 * the folders of PROFRUN_DEBUG_PATH. A server is asked only if PROFRUN_DEBUGINFOD is 1. */
#ifndef LIB_SYMBOL_SYMBOL_H
#define LIB_SYMBOL_SYMBOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SYMBOL_DEPTH_LIMIT = 64 };

/* The strings live as long as the symbolizer. */
struct symbol_frame {
	const char *function; /* never NULL */
	const char *file; /* NULL if unknown */
	uint32_t line; /* 0 if unknown */
};

struct symbol_place {
	/* Innermost first: each but the last was inlined into the next. There is at least one. */
	struct symbol_frame frames[SYMBOL_DEPTH_LIMIT];
	size_t count;
	/* If not, the name is "libx.so+0x1a40": the address at which the unwind table starts the
	 * function, or else the offset itself. */
	bool named;
	/* The linker's stubs have no symbols in any build. They are not `named`, but "[plt]". */
	bool is_stub;
};

enum symbol_module_state {
	SYMBOL_MODULE_READ,
	SYMBOL_MODULE_UNREADABLE, /* absent, or no ELF file */
	SYMBOL_MODULE_REPLACED, /* it has another build id, so it gives no names */
};

struct elf_file;
struct symbolizer;
struct symbol_module;

/* It lasts until the process ends. `store_folder` is that of a module_store, or NULL. */
struct symbolizer *symbolizer_new(const char *store_folder);

/* Never NULL, and owned by the symbolizer. `build_id` is as elf_file_id gives it, or NULL to accept
 * any. */
struct symbol_module *symbolizer_module(struct symbolizer *symbolizer, const char *path,
					const char *build_id);
/* The same for a file that is open, and stays so. */
struct symbol_module *symbolizer_add_file(struct symbolizer *symbolizer,
					  const struct elf_file *file);
enum symbol_module_state symbol_module_state(const struct symbol_module *module);
/* Why the look-ups so far could not read some of its debug information, and the remedy; or NULL. */
const char *symbol_module_problem(const struct symbol_module *module);

/* `offset` counts bytes in the file. For a caller, pass that of the return address minus 1. */
void symbol_lookup(struct symbol_module *module, uint64_t offset, struct symbol_place *place);

/* A C++ or Rust name without its parameters or hash, to be freed. NULL if it is not mangled,
 * or if profrun was built without libiberty. */
char *symbol_demangle(const char *name);
/* Whether the name stays mangled for want of libiberty. */
bool symbol_lacks_demangler(const char *name);

#endif
