/* Which static functions share their name with a function of another source file.
 *
 * The symbol table shows that too, but not for a function that was always inlined. */
#ifndef LIB_SYMBOL_STATIC_FUNCTIONS_H
#define LIB_SYMBOL_STATIC_FUNCTIONS_H

#include <elfutils/libdw.h>

/* Starts zeroed. */
struct static_functions {
	struct definition *definitions; /* of functions of any linkage, sorted by name */
	size_t count;
};

void static_functions_add_unit(struct static_functions *functions, Dwarf_Die *unit);
void static_functions_sort(struct static_functions *functions);
/* How many components from the end of its source file's path tell this function from the others
 * of its name. That is 0 if there are none. */
size_t static_functions_path_depth(const struct static_functions *functions, Dwarf_Die *function);

/* The name as DWARF spells it, or NULL. */
const char *dwarf_function_name(Dwarf_Die *function);
bool dwarf_function_is_external(Dwarf_Die *function);
/* The end of the path of the file that defines it, to be freed, or NULL. */
char *dwarf_function_file(Dwarf_Die *function, size_t depth);

#endif
