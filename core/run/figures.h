/* Takes the catalog's `figures` from what an execution printed. */
#ifndef CORE_RUN_FIGURES_H
#define CORE_RUN_FIGURES_H

#include "core/process/spawner.h"
#include "core/run/bench_table.h"

/* Adds each to the row "default", from stdout or else from stderr. One that is not there is an
 * error. */
bool figures_take(const struct pairs *figures, const struct execution *execution,
		  struct bench_values *values, struct error *error);

#endif
