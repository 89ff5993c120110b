/* The document of hyperfine --export-json, in seconds, for the scripts and services that read it.
 */
#include "core/view/export/export.h"
#include "lib/base/clock.h"

static void set_seconds(json_object *result, const char *key, const json_object *record,
			const char *figure, const char *statistic)
{
	json_set(result, key, json_number(source_timing(record, figure, statistic) / NS_PER_S));
}

static json_object *result_of(const json_object *record)
{
	json_object *result = json_object_new_object();
	AUTO_FREE char *label = record_label(record);
	json_set_string(result, "command", label);
	set_seconds(result, "mean", record, "wall_ns", "mean");
	set_seconds(result, "stddev", record, "wall_ns", "stddev");
	set_seconds(result, "median", record, "wall_ns", "median");
	set_seconds(result, "user", record, "user_ns", "mean");
	set_seconds(result, "system", record, "system_ns", "mean");
	set_seconds(result, "min", record, "wall_ns", "min");
	set_seconds(result, "max", record, "wall_ns", "max");
	JSON_EACH(execution, json_get(record, "executions")) {
		json_push(json_ensure_array(result, "times"),
			  json_number(json_get_number(execution, "wall_ns") / NS_PER_S));
		json_push(json_ensure_array(result, "exit_codes"),
			  json_number(json_get_number(execution, "exit_code")));
	}
	if (json_first_member(json_get(record, "params")))
		json_set(result, "parameters", json_object_get(json_get(record, "params")));
	return result;
}

bool export_hyperfine(FILE *out, struct export_source *source, struct error *error)
{
	size_t written = 0;
	fputs("{\"results\":[", out);
	EACH_SELECTED(record, source->selection, source->run, error) {
		if (!source_accepts_times(source, record))
			continue;
		AUTO_JSON json_object *result = result_of(record);
		fprintf(out, "%s\n%s", written++ ? "," : "", json_line(result));
	}
	if (error->message)
		return false;
	fputs("\n]}\n", out);
	return true;
}
