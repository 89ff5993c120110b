/* Tells which code of the workload's modules is an allocator's, or the runtime's. The workload may
 * be waiting, so it reads debug information only where a symbol's name leaves that in doubt. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_MODULE_CODE_H
#define PLUGINS_MEMORY_SUPERVISOR_MODULE_CODE_H

#include "plugins/memory/trace/stack_table.h"

struct module_code;

/* `folder` gets copies of the files that their paths will no longer give. */
struct module_code *module_code_new(const char *folder);
void module_code_meet(struct module_code *code, int pid, const char *path, const char *build_id);
/* The id of the file that is mapped at that address, or NULL. */
const char *module_code_identify(struct module_code *code, int pid, uint64_t address);
/* A file that cannot be read has none. False for lack of memory. */
bool module_code_find_allocators(struct module_code *code, const char *path, const char *build_id,
				 struct code_ranges *allocators);
bool module_code_is_runtime(struct module_code *code, const char *path, const char *build_id,
			    uint64_t offset);
/* Makes the copies, and frees it. Accepts NULL. */
void module_code_finish(struct module_code *code);

#endif
