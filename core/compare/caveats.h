/* What speaks against taking a pairing's verdicts at face value. */
#ifndef CORE_COMPARE_CAVEATS_H
#define CORE_COMPARE_CAVEATS_H

#include "core/compare/pairing.h"

/* Each adds to `caveats`, in words that do not name the workload. */
void caveats_of_pairing(struct pairing *pairing, struct caveat_list *caveats);
void caveats_of_row(const struct pairing *pairing, const struct verdict_row *row,
		    struct caveat_list *caveats);
/* For a gate or a budget whose name matched no figure: what the record's lanes have in its place.
 */
void caveats_of_unknown_metric(const struct record *record, const char *name,
			       struct caveat_list *caveats);

#endif
