/* Which frames belong to the allocator, so that a stack's leaf can be the call site. */
#ifndef LIB_HEAP_ALLOCATOR_H
#define LIB_HEAP_ALLOCATOR_H

#include <stdbool.h>

/* Takes a demangled name. */
bool heap_is_allocator(const char *function);

#endif
