/* The files that hold the workload's code, and the addresses in them that samples have met. */
#ifndef LIB_UNWIND_MODULES_H
#define LIB_UNWIND_MODULES_H

#include <time.h>
#include <uthash.h>

#include "lib/symbol/elf_file.h"
#include "lib/unwind/rule.h"
#include "lib/unwind/stack.h"

struct site {
	uint64_t offset; /* in the file; for generated code, the address */
	struct module *module;
	struct rule *rule; /* NULL without an unwind table */
	char *function; /* for code that is in no file, after modules_finish; or NULL */
	uint32_t number; /* for the lane to use; starts as 0 */
	bool frame_measured, frame_is_fixed; /* see prologue.h */
	uint64_t frame_bytes;
	UT_hash_handle hh;
};

struct module {
	char *key, *path, *build_id;
	int jit_pid; /* for generated code, its process */
	uint32_t number; /* as a site's */
	struct site *sites;

	bool opened, tried_debug_frame;
	struct elf_file file, debug_file;
	void *image; /* the vDSO's */
	Dwarf *dwarf;
	Dwarf_CFI *eh_frame, *debug_frame;
	UT_hash_handle hh;
};

struct modules {
	struct module *table;
	time_t started; /* an older JIT map is some other process's */
};

/* `path` may be one of stack.h's names in brackets. `build_id` is NULL if unknown; then
 * `identity`, an inode number or the like, tells apart the modules of one path. */
struct module *modules_get(struct modules *modules, const char *path, const char *build_id,
			   uint64_t identity);
/* Names the sites of generated code. */
void modules_finish(struct modules *modules);
void modules_free(struct modules *modules);

/* The file is read when its first site is asked for. */
struct site *module_site(struct module *module, uint64_t offset);
/* False if the file shows that the byte at the site is not the last of an x86-64 call. */
bool site_may_end_call(const struct site *site);

#endif
