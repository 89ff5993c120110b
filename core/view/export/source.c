#include "core/view/export/source.h"

#include <math.h>

bool source_accepts_times(struct export_source *source, const struct record *record)
{
	if (record->status == RECORD_OK && !isnan(metric_list_median(&record->metrics, "wall_ns")))
		return true;
	AUTO_FREE char *label = label_of_record(record);
	caveat_groups_add(
		&source->notes, label, NULL, "left_out",
		record->status == RECORD_OK
			? "This format holds only times, and none were taken. Run with --runs "
			  "1 or more."
			: "This format cannot mark a workload that did not succeed, so it was "
			  "left out. `profrun show` gives the cause.");
	return false;
}

struct lane_summary *source_summary(struct export_source *source, const struct record *record,
				    struct record_capture *capture)
{
	AUTO_ERROR struct error error = { 0 };
	struct lane_summary *summary = lane_results_read(source->run->directory, capture, &error);
	if (summary)
		return summary;
	AUTO_FREE char *label = label_of_record(record);
	caveat_groups_add_unreadable(caveat_groups_are_many(&source->notes) ? NULL : &source->notes,
				     label, capture, error.message);
	return lane_results_stand_in(capture);
}
