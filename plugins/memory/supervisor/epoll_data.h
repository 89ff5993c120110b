/* The values that a process has left with the kernel for its epoll events. A server may have no
 * other pointer to a connection. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_EPOLL_DATA_H
#define PLUGINS_MEMORY_SUPERVISOR_EPOLL_DATA_H

#include "plugins/memory/supervisor/marker.h"

void epoll_data_mark(struct marker *marker, int tid);

#endif
