/* The document of hyperfine --export-json, in seconds, for the scripts and services that read it.
 */
#include <math.h>

#include "core/view/export/export.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"

static void set_seconds(json_object *result, const char *key, double ns)
{
	json_set(result, key, json_number(ns / NS_PER_S));
}

static double mean_of(const struct record *record, const char *figure)
{
	const struct record_metric *metric = metric_list_find(&record->metrics, figure);
	return metric ? metric->mean : NAN;
}

static json_object *result_of(const struct record *record)
{
	json_object *result = json_object_new_object();
	const struct record_metric *wall = metric_list_find(&record->metrics, "wall_ns");
	AUTO_FREE char *label = label_of_record(record);
	json_set_string(result, "command", label);
	set_seconds(result, "mean", wall->mean);
	set_seconds(result, "stddev", wall->stddev);
	set_seconds(result, "median", wall->median);
	set_seconds(result, "user", mean_of(record, "user_ns"));
	set_seconds(result, "system", mean_of(record, "system_ns"));
	set_seconds(result, "min", wall->min);
	set_seconds(result, "max", wall->max);
	EACH(execution, record->executions) {
		json_push(json_ensure_array(result, "times"),
			  json_number(execution->wall_ns / NS_PER_S));
		json_push(json_ensure_array(result, "exit_codes"),
			  execution->exit_code == NO_INTEGER
				  ? NULL
				  : json_object_new_int64(execution->exit_code));
	}
	if (record->params.count)
		json_set(result, "parameters", json_pairs(&record->params));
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
