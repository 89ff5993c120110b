/* Answers the runtime's questions about code addresses, on a thread of its own, and numbers the
 * locations in scope. */
#ifndef PLUGINS_CAUSAL_HELPER_RESOLVER_H
#define PLUGINS_CAUSAL_HELPER_RESOLVER_H

#include "plugins/causal/board.h"
#include "plugins/causal/helper/settings.h"
#include "plugins/causal/profile.h"

struct resolver;

/* Takes up the answers that an earlier execution saved. */
struct resolver *resolver_new(struct board *board, const struct settings *settings);
bool resolver_start(struct resolver *resolver, struct error *error);
/* Closes the board, saves the answers, and adds its counts to `totals`. */
bool resolver_finish(struct resolver *resolver, double *totals, struct error *error);
/* Afterwards: why some debug information could not be read, or NULL. */
const char *resolver_problem(const struct resolver *resolver);

/* Locations are numbered from 1 to below the limit. Any thread may ask. */
uint32_t resolver_location_limit(const struct resolver *resolver);
const struct causal_location *resolver_location(const struct resolver *resolver, uint32_t number);

#endif
