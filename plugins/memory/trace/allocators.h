/* Finds the allocator functions that a module has of its own. It reads only the symbol table, as
 * the workload waits for it. */
#ifndef PLUGINS_MEMORY_TRACE_ALLOCATORS_H
#define PLUGINS_MEMORY_TRACE_ALLOCATORS_H

#include "plugins/memory/trace/stack_table.h"

/* A file that cannot be read, or has another build id, has none. False for lack of memory. */
bool allocators_find(const char *path, const char *build_id, struct allocator_code *code);

#endif
