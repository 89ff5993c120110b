/* Keeps the keeper's peak RSS below that of any dynamically linked program. */
#ifndef CORE_PROCESS_KEEPER_FOOTPRINT_H
#define CORE_PROCESS_KEEPER_FOOTPRINT_H

#include <stdbool.h>

/* Shrinks it if need be. False where the kernel cannot forget a peak. */
bool footprint_is_small(void);
void footprint_has_grown(void);

#endif
