/* What the formats that take a whole run are made from. */
#ifndef CORE_VIEW_EXPORT_SOURCE_H
#define CORE_VIEW_EXPORT_SOURCE_H

#include "core/view/caveat_groups.h"
#include "core/view/completeness.h"
#include "core/view/lane_results.h"
#include "core/view/wording.h"

struct export_source {
	struct stored_run *run;
	const struct selection *selection;
	struct caveat_groups notes; /* on what the format had to leave out */
};

/* For formats that can only hold good times. Notes each record that has none. */
bool source_accepts_times(struct export_source *source, const struct record *record);

/* A usable capture's summary. Without its file, the metrics of the record, which have no units,
 * and the capture gets a caveat. */
struct lane_summary *source_summary(struct export_source *source, const struct record *record,
				    struct record_capture *capture) NEVER_NULL;

#endif
