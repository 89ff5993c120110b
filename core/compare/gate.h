/* Which rows can fail a comparison, and by how much. */
#ifndef CORE_COMPARE_GATE_H
#define CORE_COMPARE_GATE_H

#include "core/compare/verdict.h"
#include "core/record/record.h"

/* Whether a name in a gate, threshold or budget means this metric. */
bool metric_is_named(const char *name, const char *lane, const char *benchmark, const char *metric);
const struct timing_figure *timing_figure_named(const char *name); /* or NULL */

/* `gate` is NULL for the default, which `row->gated` then already holds. */
void gate_apply(const struct strlist *gate, const struct record *thresholds,
		struct verdict_row *row);
bool gate_has_row(struct verdict_rows rows, const char *name);
/* For one pairing under the default gate. A figure that cannot show the workload's speed leaves the
 * gate only if another is there to show it. */
void gate_release_replaced(struct verdict_rows rows);

#endif
