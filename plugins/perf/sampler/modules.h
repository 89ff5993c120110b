/* The files that hold the workload's code, and the addresses in them that samples have met. */
#ifndef PLUGINS_PERF_SAMPLER_MODULES_H
#define PLUGINS_PERF_SAMPLER_MODULES_H

#include <uthash.h>

#include "lib/symbol/elf_file.h"
#include "plugins/perf/sampler/rule.h"

struct site {
	uint64_t offset; /* in the file; for generated code, the address */
	struct module *module;
	struct rule *rule; /* NULL without an unwind table */
	uint32_t number; /* in the capture, plus 1; 0 until a stack holds it */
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
};

/* `path` may be one of capture.h's names in brackets. `build_id` is NULL if unknown; then
 * `identity`, an inode number or the like, tells apart the modules of one path. */
struct module *modules_get(struct modules *modules, const char *path, const char *build_id,
			   uint64_t identity);
void modules_free(struct modules *modules);

/* The file is read when its first site is asked for. */
struct site *module_site(struct module *module, uint64_t offset);
/* False if the file shows that the byte at the site is not the last of an x86-64 call. */
bool site_may_end_call(const struct site *site);

#endif
