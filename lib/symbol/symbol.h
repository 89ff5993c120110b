/* Names an offset in an ELF file: function, source line and inlined callers. Files and their
 * debug information are read when first needed. One thread may use a symbolizer at a time.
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
};

enum symbol_module_state {
	SYMBOL_MODULE_READ,
	SYMBOL_MODULE_UNREADABLE, /* absent, or no ELF file */
	SYMBOL_MODULE_REPLACED, /* it has another build id, so it gives no names */
};

struct symbolizer;
struct symbol_module;

/* It lasts until the process ends. */
struct symbolizer *symbolizer_new(void);

/* Never NULL, and owned by the symbolizer. `build_id` is in hex, or NULL to accept any. */
struct symbol_module *symbolizer_module(struct symbolizer *symbolizer, const char *path,
					const char *build_id);
enum symbol_module_state symbol_module_state(const struct symbol_module *module);

/* `offset` counts bytes in the file. For a caller, pass that of the return address minus 1. */
void symbol_lookup(struct symbol_module *module, uint64_t offset, struct symbol_place *place);

/* A C++ or Rust name without its parameters or hash, to be freed. NULL if it is not mangled. */
char *symbol_demangle(const char *name);

#endif
