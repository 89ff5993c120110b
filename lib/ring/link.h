/* What link.c gives writer.c. Lanes use writer.h. */
#ifndef LIB_RING_LINK_H
#define LIB_RING_LINK_H

#include "lib/ring/writer.h"

#pragma GCC visibility push(hidden)

/* Waits a short while for the round after that one. False if none will come. */
bool ring_await_round(uint32_t round);
/* NULL until it is mapped. */
struct ring_chunk *ring_window(uint32_t number);
/* The window before it must be mapped. */
bool ring_map_window(uint32_t number);

#pragma GCC visibility pop

#endif
