/* What the formats that take a whole run are made from. */
#ifndef CORE_VIEW_EXPORT_SOURCE_H
#define CORE_VIEW_EXPORT_SOURCE_H

#include "core/view/caveats.h"
#include "core/view/wording.h"

struct export_source {
	struct stored_run *run;
	const struct selection *selection;
	struct caveats notes; /* on what the format had to leave out */
};

/* For formats that can only hold good times. Notes each record that has none. */
bool source_accepts_times(struct export_source *source, const json_object *record);
double source_timing(const json_object *record, const char *figure, const char *statistic);

/* A usable capture's summary. Without its file, the metrics of the record, which have no units,
 * and the capture gets a caveat. */
json_object *source_summary(struct export_source *source, const json_object *record,
			    json_object *capture) NEVER_NULL;

#endif
