#include "core/view/export/source.h"

#include <math.h>

#include "core/view/headline.h"

bool source_accepts_times(struct export_source *source, const json_object *record)
{
	if (record_is_ok(record) && !isnan(source_timing(record, "wall_ns", "median")))
		return true;
	AUTO_FREE char *label = record_label(record);
	caveats_add(&source->notes, label, NULL, "left_out",
		    record_is_ok(record)
			    ? "This format holds only times, and none were taken. Run with --runs "
			      "1 or more."
			    : "This format cannot mark a workload that did not succeed, so it was "
			      "left out. `profrun show` gives the cause.");
	return false;
}

double source_timing(const json_object *record, const char *figure, const char *statistic)
{
	return json_get_number(json_get(json_get(record, "metrics"), figure), statistic);
}

json_object *source_summary(struct export_source *source, const json_object *record,
			    json_object *capture)
{
	AUTO_ERROR struct error error = { 0 };
	json_object *summary = stored_summary(source->run->directory, capture, &error);
	if (summary)
		return summary;
	AUTO_FREE char *label = record_label(record);
	caveats_add_unreadable(caveats_are_many(&source->notes) ? NULL : &source->notes, label,
			       capture, error.message);
	return headline_stand_in(capture);
}
