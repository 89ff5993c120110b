/* What speaks against taking a pairing's verdicts at face value. */
#ifndef CORE_COMPARE_OBJECTIONS_H
#define CORE_COMPARE_OBJECTIONS_H

#include "core/compare/pairing.h"

/* Each adds to the holder's `caveats`, in words that do not name the workload. */
void objections_to_pairing(struct pairing *pairing, json_object *holder);
/* For a decided row. `error_rate` is what it had, at the least. */
void objections_to_row(const struct verdict_row *row, double error_rate, json_object *holder);
/* For an exact count that changed: what else than the program may have moved it. */
void objections_to_count(const struct pairing *pairing, const struct verdict_row *row,
			 json_object *holder);
/* For a gate or a budget whose name matched no figure: what the record's lanes have in its place.
 */
void objections_to_metric(const json_object *record, const char *name, json_object *holder);

#endif
