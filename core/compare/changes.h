/* Why a figure changed: which profile explains which row. A row is explained only from a column
 * that measures it, and otherwise not at all. */
#ifndef CORE_COMPARE_CHANGES_H
#define CORE_COMPARE_CHANGES_H

#include "core/compare/pairing.h"

/* Gives `changes` to those of the pairing's decided rows that a profile can explain. A profile that
 * cannot be read becomes one of the caveats. */
void changes_explain(struct pairing *pairing, struct verdict_rows rows,
		     struct caveat_list *caveats);

#endif
