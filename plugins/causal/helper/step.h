/* Reduces a row of an unwind table to the few numbers that the runtime can follow. */
#ifndef PLUGINS_CAUSAL_HELPER_STEP_H
#define PLUGINS_CAUSAL_HELPER_STEP_H

#include <elfutils/libdw.h>

#include "plugins/causal/board.h"

/* STEP_UNKNOWN where there is no row, or it needs more than a register and offsets. */
struct step step_at(Dwarf_CFI *table, uint64_t address);

#endif
