/* Independent pieces of work, shared among the cores. */
#ifndef LIB_BASE_PARALLEL_H
#define LIB_BASE_PARALLEL_H

#include <stddef.h>

/* Calls `work` with each number below `count`, in order of their starts, and returns when all are
 * done. The calling thread takes part, and does them all if no other can be had. The others take no
 * signals. */
void parallel_for(size_t count, void (*work)(size_t number, void *context), void *context);

#endif
