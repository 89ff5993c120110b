/* The kernel's functions, from /proc/kallsyms. */
#ifndef LIB_UNWIND_KERNEL_MAP_H
#define LIB_UNWIND_KERNEL_MAP_H

#include <stdbool.h>

/* Whether this user is shown their addresses. */
bool kernel_map_is_readable(void);
/* Writes them in the form that jit_map.h reads, which is several times quicker to read again. */
void kernel_map_write(int fd);

#endif
