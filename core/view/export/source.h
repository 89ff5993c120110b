/* What the formats that take a whole run are made from. */
#ifndef CORE_VIEW_EXPORT_SOURCE_H
#define CORE_VIEW_EXPORT_SOURCE_H

#include "core/view/caveats.h"

struct export_source {
	struct stored_run *run;
	const struct selection *selection;
	struct caveats notes; /* on what the format had to leave out */
};

/* For formats that can only hold good times. Notes each record that has none. */
bool source_accepts_times(struct export_source *source, const json_object *record);
double source_timing(const json_object *record, const char *figure, const char *statistic);

/* A usable capture's summary. Without its file, the metrics of the record, which have no units. */
json_object *source_summary(struct export_source *source, const json_object *record,
			    const json_object *capture) NEVER_NULL;

/* Of a comparison's row: "index[size=10]", "LANE.peak_bytes" and "+4.1% (+2.0% … +6.3%)". */
char *verdict_workload(const json_object *row) NEVER_NULL;
char *verdict_metric(const json_object *row) NEVER_NULL; /* also of a budget */
char *verdict_change(const json_object *row) NEVER_NULL;
char *verdict_with_reason(const json_object *row) NEVER_NULL; /* "inconclusive (noise)" */
bool verdict_is(const json_object *row, const char *verdict);

/* "70.0 MiB", or "not measured". */
char *budget_measured(const json_object *budget) NEVER_NULL;
const char *failure_cause(const json_object *record) NEVER_NULL;

#endif
