/* The files that hold the workload's code, and the addresses in them that samples have met. */
#ifndef LIB_UNWIND_MODULES_H
#define LIB_UNWIND_MODULES_H

#include <time.h>
#include <uthash.h>

#include "lib/symbol/dwarf_file.h"
#include "lib/symbol/functions.h"
#include "lib/symbol/module_store.h"
#include "lib/unwind/kernel_map.h"
#include "lib/unwind/rule.h"
#include "lib/unwind/stack.h"

struct site {
	uint64_t offset; /* in the file; for generated code and the kernel, the address */
	struct module *module;
	struct rule *rule; /* NULL without an unwind table */
	char *function; /* for code that is in no file, after modules_finish; or NULL */
	uint32_t number; /* for the lane to use; starts as 0 */
	bool leaves_stack; /* in a function by which Go changes stacks */
	bool frame_measured, frame_is_fixed; /* see prologue.h */
	uint64_t frame_bytes;
	UT_hash_handle hh;
};

struct module {
	char *key, *path, *build_id;
	int jit_pid; /* for generated code, its process */
	uint32_t number; /* as a site's */
	struct site *sites;

	bool opened, tried_debug_frame, is_go;
	struct elf_file file; /* borrowed from the store */
	struct elf_file debug_file;
	struct dwarf_file dwarf;
	struct functions go_functions;
	Dwarf_CFI *eh_frame, *debug_frame;
	UT_hash_handle hh;
};

/* Starts zeroed. The two settings are optional. */
struct modules {
	time_t started; /* an older JIT map is some other process's */
	const char *copies_folder; /* see module_store.h */

	struct module *table;
	struct module_store *store;
	struct kernel_map kernel_map; /* start it to have the kernel's sites named */
};

/* Opens the file at once, while the process has it. */
struct module *modules_get_mapped(struct modules *modules, const struct mapped_module *mapped);
/* For an address in anonymous memory: the module whose code was moved there, or NULL. */
struct module *modules_get_remapped(struct modules *modules, int pid, uint64_t address,
				    uint64_t *offset);
/* One of stack.h's names in brackets. `pid` is that of generated code, and else 0. */
struct module *modules_get_named(struct modules *modules, const char *name, int pid);
/* Names the sites of generated code and of the kernel. */
void modules_finish(struct modules *modules);
/* It first copies the files that their paths no longer give. */
void modules_free(struct modules *modules);

struct site *module_site(struct module *module, uint64_t offset);
/* False if the file shows that the byte at the site is not the last of an x86-64 call. */
bool site_may_end_call(const struct site *site);

#endif
