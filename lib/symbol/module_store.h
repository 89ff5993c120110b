/* The files that hold a workload's code, opened while its processes still have them.
 *
 * Frames are named after the workload has ended. By then a module's path may give another file or
 * none: it was in a container, was deleted, or was built again. So a supervisor hands each mapping
 * to the store as soon as it learns of it. The store opens the very file that is mapped, by
 * whatever way /proc offers, and holds it. A file that cannot be shown to be the mapped one is
 * never used. At the end, the files that their paths no longer give are copied into a folder, each
 * under its id, where the symbolizer finds them. One thread may use a store at a time. */
#ifndef LIB_SYMBOL_MODULE_STORE_H
#define LIB_SYMBOL_MODULE_STORE_H

#include "lib/symbol/elf_file.h"

/* The name of the artifact, a folder, in which the core looks for a lane's copies. */
#define MODULE_STORE_ARTIFACT "modules"

struct mapped_module {
	int pid;
	uint64_t start, end; /* of any one of its mappings, or 0 */
	const char *path; /* as the kernel gives it; "[vdso]" works too */
	const char *build_id; /* in hex, or NULL */
	uint64_t inode; /* or 0 */
	/* When it was seen to be mapped, on CLOCK_REALTIME, or 0. Without a build id, only this
	 * shows that the file has since been written over. */
	int64_t mapped_ns;
};

/* One for each distinct file at each path. It lasts as long as the store. */
struct stored_module {
	char *path;
	char *id; /* for a frame's build_id; never NULL, and no file has it if `file` is not open */
	struct elf_file file; /* `file.elf` is NULL if it could not be had */
};

struct module_store;

/* `folder` may be NULL if no copies are wanted. */
struct module_store *module_store_new(const char *folder);
const struct stored_module *module_store_get(struct module_store *store,
					     const struct mapped_module *mapped);
/* For an address in anonymous memory: whether the code of a module was moved there, as servers do
 * to get huge pages. If so, it gives the module and the address's offset in the file. */
bool module_store_find_remapped(struct module_store *store, int pid, uint64_t address,
				const struct stored_module **module, uint64_t *offset);
/* Makes the copies and frees the store. A copy that fails leaves that module unreadable. */
void module_store_finish(struct module_store *store);

#endif
