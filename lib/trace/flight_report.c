#include "lib/trace/flight_report.h"

#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/trace/store.h"

struct counts {
	uint64_t observed, stored, retained, overwritten, dropped, oversized;
};

char *flight_report_parse(const char *json, size_t length, const char *path, size_t line,
			  struct error *error)
{
	AUTO_FREE char *repaired = utf8_repair(json, length);
	AUTO_JSON json_object *report = json_parse(repaired, strlen(repaired), path, line, error);
	return report ? xstrdup(json_line(report)) : NULL;
}

static uint64_t count_of(const json_object *report, const char *key)
{
	return json_object_get_uint64(json_get(report, key));
}

static struct counts read_counts(const char *json)
{
	AUTO_JSON json_object *report = json ? json_parse(json, strlen(json), "", 1, NULL) : NULL;
	return (struct counts){ .observed = count_of(report, "observed_events"),
				.stored = count_of(report, "stored_events"),
				.retained = count_of(report, "retained_events"),
				.overwritten = count_of(report, "overwritten_events"),
				.dropped = count_of(report, "dropped_events"),
				.oversized = count_of(report, "oversized_events") };
}

uint64_t flight_report_lost_events(const char *report)
{
	struct counts counts = read_counts(report);
	return add_saturating(add_saturating(counts.overwritten, counts.dropped), counts.oversized);
}

bool flight_report_adds_up(const char *report)
{
	struct counts counts = read_counts(report);
	return counts.retained + counts.overwritten == counts.stored &&
	       counts.stored + counts.dropped + counts.oversized == counts.observed;
}
