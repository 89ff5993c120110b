/* Why a part of the gate could not be evaluated, and what to do about it. */
#ifndef CORE_COMPARE_UNEVALUATED_H
#define CORE_COMPARE_UNEVALUATED_H

#include "core/compare/pairing.h"

/* Adds the caveat for a row of which verdict_is_unevaluated holds, and gives it. */
const struct record_caveat *unevaluated_row(const struct pairing *pairing,
					    const struct verdict_row *row,
					    struct caveat_list *caveats) NEVER_NULL;
/* Adds a caveat for each gap in the default gate that has no row to show it. */
void unevaluated_pairing(struct pairing *pairing, struct verdict_rows rows,
			 struct caveat_list *caveats);
char *unevaluated_budget(const struct budget_result *budget) NEVER_NULL;

#endif
