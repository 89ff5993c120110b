/* The kernel's functions, from /proc/kallsyms. The kernel takes tens of milliseconds to list them,
 * so a thread does that while the workload runs, into a file that later executions can use. */
#ifndef LIB_UNWIND_KERNEL_MAP_H
#define LIB_UNWIND_KERNEL_MAP_H

#include <pthread.h>
#include <stdbool.h>

#include "lib/unwind/jit_map.h"

/* Starts zeroed. */
struct kernel_map {
	bool is_started, has_writer;
	pthread_t writer;
	int fd;
};

/* Whether this user is shown their addresses. */
bool kernel_map_is_readable(void);
/* Further calls do nothing. `kept_path` may be NULL; a file that is there is used as it is. */
void kernel_map_start(struct kernel_map *map, const char *kept_path);
/* Names those of the addresses that lie in a function, and closes the map. */
void kernel_map_finish(struct kernel_map *map, const struct jit_address *addresses, size_t count);

#endif
