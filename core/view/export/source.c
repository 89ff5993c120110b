#include "core/view/export/source.h"

#include <math.h>

#include "core/view/headline.h"
#include "lib/base/units.h"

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
			    const json_object *capture)
{
	AUTO_ERROR struct error error = { 0 };
	json_object *summary = stored_summary(source->run->directory, capture, &error);
	if (summary)
		return summary;
	AUTO_FREE char *label = record_label(record);
	if (!caveats_are_many(&source->notes))
		caveats_add_unreadable(&source->notes, label, capture, error.message);
	return headline_stand_in(capture);
}

char *verdict_workload(const json_object *row)
{
	return record_format_label(json_get_string_or(row, "workload", ""), json_get(row, "params"),
				   json_get_string(row, "variant"));
}

char *verdict_metric(const json_object *row)
{
	struct text name = { 0 };
	if (json_get_string(row, "lane"))
		text_addf(&name, "%s.", json_get_string(row, "lane"));
	if (json_get_string(row, "benchmark"))
		text_addf(&name, "%s: ", json_get_string(row, "benchmark"));
	text_add(&name, json_get_string_or(row, "metric", ""));
	return text_take(&name);
}

char *verdict_change(const json_object *row)
{
	double ratio = json_get_number(row, "ratio");
	double low = json_get_number(row, "low"), high = json_get_number(row, "high");
	if (isnan(ratio))
		return xasprintf("no ratio");
	if (isnan(low) || isnan(high) || low == high)
		return xasprintf("%+.1f%%", (ratio - 1) * 100);
	return xasprintf("%+.1f%% (%+.1f%% … %+.1f%%)", (ratio - 1) * 100, (low - 1) * 100,
			 (high - 1) * 100);
}

char *verdict_with_reason(const json_object *row)
{
	const char *verdict = json_get_string_or(row, "verdict", "inconclusive");
	const char *reason = json_get_string(row, "reason");
	return reason ? xasprintf("%s (%s)", verdict, reason) : xasprintf("%s", verdict);
}

bool verdict_is(const json_object *row, const char *verdict)
{
	return str_equal(json_get_string(row, "verdict"), verdict);
}

char *budget_measured(const json_object *budget)
{
	double value = json_get_number(budget, "value");
	if (isnan(value))
		return xasprintf("not measured");
	return xasprintf("%s", units_format(value, json_get_string(budget, "unit")).text);
}

const char *failure_cause(const json_object *record)
{
	return json_get_string_or(json_get(record, "failure"), "message", "no cause is recorded");
}
