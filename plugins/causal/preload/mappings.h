/* Which file a code address comes from. Safe in a signal handler. */
#ifndef PLUGINS_CAUSAL_PRELOAD_MAPPINGS_H
#define PLUGINS_CAUSAL_PRELOAD_MAPPINGS_H

#include "plugins/causal/board.h"

/* The key of the address's site, or 0 if it is in no known code. */
uint64_t mappings_site_key(struct board *board, uintptr_t address);
/* After code may have been unloaded. */
void mappings_forget(void);
void mappings_after_fork(void);

#endif
