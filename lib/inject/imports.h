/* Changes what one private library calls, and leaves the rest of the process alone. */
#ifndef LIB_INJECT_IMPORTS_H
#define LIB_INJECT_IMPORTS_H

#include <stdbool.h>

/* `library` is from dlopen with RTLD_NOW. True also if it does not import that name. */
bool imports_redirect(void *library, const char *name, void (*replacement)(void));

struct link_map;

/* The table that an entry of a loaded module's dynamic section points to, or NULL. */
const void *imports_dynamic_table(const struct link_map *map, long tag);

#endif
