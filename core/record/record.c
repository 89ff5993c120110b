#include "core/record/record.h"

#include <math.h>

#include "core/record/codec.h"
#include "lib/base/text.h"
#include "lib/stats/describe.h"

static const char *const status_names[] = {
	[RECORD_OK] = "ok",
	[RECORD_FAILED] = "failed",
	[RECORD_TIMED_OUT] = "timed_out",
	[RECORD_HOOK_FAILED] = "hook_failed",
	[RECORD_INTERRUPTED] = "interrupted",
};
static const struct codec status_codec = ENUM_CODEC(status_names);

#define STRUCT struct record_failure
static const struct field failure_fields[] = {
	FIELD(step, name_codec, ALWAYS),
	FIELD(message, name_codec, ALWAYS),
	FIELD(stderr_tail, text_codec, ALWAYS),
};
static const struct codec failure_codec = OBJECT_CODEC(failure_fields);
#undef STRUCT

#define STRUCT struct record_acquisition
static const struct field acquisition_fields[] = {
	FIELD(method, text_codec, ALWAYS),	 FIELD(seed, count_codec, ALWAYS),
	FIELD(position, count_codec, ALWAYS),	 FIELD(aslr, flag_codec, ALWAYS),
	ARRAY(cpus, count_codec, IF_SET),	 ARRAY(order, count_codec, IF_SET),
	FIELD(error_rate, number_codec, IF_SET), FIELD(error_share, number_codec, IF_SET),
	FIELD(rounds, integer_codec, IF_SET),	 FIELD(stopped_by, text_codec, IF_SET),
};
static const struct codec acquisition_codec = OBJECT_CODEC(acquisition_fields);
#undef STRUCT

#define STRUCT struct record_metric
#define STATISTICS_FIELDS \
	FIELD(median, number_codec, IF_SET), FIELD(mean, number_codec, IF_SET), \
		FIELD(stddev, number_codec, IF_SET), FIELD(min, number_codec, IF_SET), \
		FIELD(max, number_codec, IF_SET), FIELD(low, number_codec, IF_SET), \
		FIELD(high, number_codec, IF_SET), ARRAY(values, number_codec, IF_SET), \
		FIELD(unit, text_codec, IF_SET)
static const struct field timing_metric_fields[] = { STATISTICS_FIELDS };
static const struct field benchmark_metric_fields[] = {
	STATISTICS_FIELDS,
	FIELD(better, better_codec, ALWAYS),
};
static const struct codec timing_metric_codec = OBJECT_CODEC(timing_metric_fields);
static const struct codec benchmark_metric_codec = OBJECT_CODEC(benchmark_metric_fields);
#undef STRUCT

#define STRUCT struct record_benchmark
static const struct field benchmark_fields[] = {
	FIELD(name, name_codec, ALWAYS),
	MAP(metrics, benchmark_metric_codec, ALWAYS),
};
static const struct codec benchmark_codec = OBJECT_CODEC(benchmark_fields);
#undef STRUCT

#define STRUCT struct record_benchmarks
static const struct field benchmarks_fields[] = {
	{ "domain", .constant = "timed_executions" },
	FIELD_AS("rows", items, FIELD_ARRAY, benchmark_codec, ALWAYS),
};
static const struct codec benchmarks_codec = OBJECT_CODEC(benchmarks_fields);
#undef STRUCT

#define STRUCT struct host_window
static const struct field host_window_fields[] = {
	FIELD(started_unix_ns, count_codec, ALWAYS),
	FIELD(finished_unix_ns, count_codec, ALWAYS),
	FIELD(load, number_codec, IF_SET),
	FIELD(cpu_count, number_codec, IF_SET),
	FIELD(other_busy_cpus, number_codec, IF_SET),
	FIELD(steal_ratio, number_codec, IF_SET),
	FIELD(cpu_pressure_ratio, number_codec, IF_SET),
	FIELD(io_pressure_ratio, number_codec, IF_SET),
	FIELD(memory_pressure_ratio, number_codec, IF_SET),
	FIELD(swapped_in_pages, number_codec, IF_SET),
	FIELD(swapped_out_pages, number_codec, IF_SET),
	FIELD(quota_throttled_ns, number_codec, IF_SET),
	FIELD(thermal_throttles, number_codec, IF_SET),
	FIELD(frequency_hz, number_codec, IF_SET),
	FIELD(governor, text_codec, IF_SET),
	FIELD(energy_preference, text_codec, IF_SET),
};
const struct codec host_window_codec = OBJECT_CODEC(host_window_fields);
#undef STRUCT

#define STRUCT struct record_layouts
static const struct field layouts_fields[] = {
	FIELD(obstacle, text_codec, IF_SET),
	FIELD(count, count_codec, ALWAYS),
	FIELD(error_share, number_codec, IF_SET),
	MAP(metrics, named_numbers_codec, IF_SET),
};
static const struct codec layouts_codec = OBJECT_CODEC(layouts_fields);
#undef STRUCT

#define STRUCT struct record
static const struct field record_fields[] = {
	{ "schema", .constant = SCHEMA_WORKLOAD },
	FIELD(index, count_codec, ALWAYS),
	FIELD(name, name_codec, ALWAYS),
	FIELD(variant, text_codec, ALWAYS),
	FIELD(params, pairs_codec, ALWAYS),
	FIELD(tags, strlist_codec, ALWAYS),
	FIELD(status, status_codec, ALWAYS),
	FIELD(exit_code, integer_codec, ALWAYS),
	POINTER(failure, failure_codec, ALWAYS),
	FIELD(argv, strlist_codec, ALWAYS),
	FIELD(command, text_codec, ALWAYS),
	FIELD(cwd, text_codec, ALWAYS),
	FIELD(scope, text_codec, ALWAYS),
	FIELD(env, pairs_codec, ALWAYS),
	FIELD(load, text_codec, IF_SET),
	FIELD(ready, text_codec, IF_SET),
	FIELD(scratch, text_codec, IF_SET),
	FIELD(artifact_root, text_codec, ALWAYS),
	FIELD(command_path, text_codec, ALWAYS),
	FIELD(result_path, text_codec, ALWAYS),
	FIELD(stdout_path, text_codec, ALWAYS),
	FIELD(stderr_path, text_codec, ALWAYS),
	FIELD(bench_jsonl_path, text_codec, ALWAYS),
	FIELD(started_unix_ns, nonzero_codec, ALWAYS),
	FIELD(finished_unix_ns, nonzero_codec, ALWAYS),
	FIELD(bench_min_time_ns, nonzero_codec, ALWAYS),
	FIELD(acquisition, acquisition_codec, ALWAYS),
	POINTER(gate, strlist_codec, IF_SET),
	FIELD(threshold, number_codec, IF_SET),
	MAP(thresholds, named_number_codec, IF_SET),
	POINTER(setup, execution_codec, ALWAYS),
	ARRAY(prepares, execution_codec, ALWAYS),
	ARRAY(resets, execution_codec, ALWAYS),
	POINTER(cleanup, execution_codec, ALWAYS),
	ARRAY(warmup_executions, execution_codec, ALWAYS),
	ARRAY(executions, execution_codec, ALWAYS),
	ARRAY(memory_executions, execution_codec, IF_SET),
	MAP(metrics, timing_metric_codec, ALWAYS),
	ARRAY(host_state_windows, host_window_codec, ALWAYS),
	FIELD(structured_rows, count_codec, ALWAYS),
	FIELD(structured_parse_errors, count_codec, ALWAYS),
	FIELD(benchmarks, benchmarks_codec, ALWAYS),
	ARRAY(caveats, caveat_codec, ALWAYS),
	ARRAY(captures, capture_codec, ALWAYS),
	POINTER(host, run_host_codec, IF_SET),
	ARRAY(budgets, budget_codec, IF_SET),
	FIELD(stdout_crc32, integer_codec, IF_SET),
	FIELD(self_timed, flag_codec, IF_SET),
	FIELD(several_processes, flag_codec, IF_SET),
	POINTER(layouts, layouts_codec, IF_SET),
};
const struct codec record_codec = OBJECT_CODEC(record_fields);
#undef STRUCT

struct record *record_new(void)
{
	return codec_new(&record_codec);
}

void record_free(struct record *record)
{
	codec_free(&record_codec, record);
}

void record_list_free(struct record_list *list)
{
	EACH(record, *list)
		record_free(*record);
	free((void *)list->items);
	*list = (struct record_list){ 0 };
}

struct record *record_from_json(json_object *json)
{
	struct record *record = record_new();
	codec_read(&record_codec, record, json);
	return record;
}

json_object *record_to_json(const struct record *record)
{
	return codec_write(&record_codec, record);
}

char *record_to_line(const struct record *record)
{
	AUTO_JSON json_object *json = record_to_json(record);
	return xasprintf("%s", json_line(json));
}

struct record *record_from_line(const char *line, size_t length, const char *name, size_t number,
				struct error *error)
{
	AUTO_JSON json_object *json = json_parse(line, length, name, number, error);
	AUTO_FREE char *where = xasprintf("%s:%zu", name, number);
	return json && record_check_schema(json, SCHEMA_WORKLOAD, where, error)
		       ? record_from_json(json)
		       : NULL;
}

bool record_write_file(const char *path, const struct record *record, struct error *error)
{
	AUTO_JSON json_object *json = record_to_json(record);
	return json_write_file(path, json, error);
}

char *label_format(const char *name, const struct pairs *params, const char *variant)
{
	struct text label = { 0 };
	text_add(&label, name);
	for (size_t i = 0; i < params->count; i++)
		text_addf(&label, "%s%s=%s%s", i ? "" : "[", params->items[i].name,
			  params->items[i].value, i + 1 < params->count ? "," : "]");
	if (variant)
		text_addf(&label, " (%s)", variant);
	return text_take(&label);
}

char *label_of_record(const struct record *record)
{
	return label_format(record->name, &record->params, record->variant);
}

const char *record_status_name(const struct record *record)
{
	return codec_word(&status_codec, (int)record->status, record->unknown, "status");
}

struct record_capture *record_find_capture(const struct record *record, const char *lane)
{
	return codec_map_find(&capture_codec, &record->captures, lane);
}

struct record_benchmark *record_find_benchmark(const struct record *record, const char *name)
{
	return codec_map_find(&benchmark_codec, &record->benchmarks, name);
}

struct record_metric *metric_list_find(const struct metric_list *list, const char *name)
{
	return codec_map_find(&benchmark_metric_codec, list, name);
}

double metric_list_median(const struct metric_list *list, const char *name)
{
	const struct record_metric *metric = metric_list_find(list, name);
	return metric ? metric->median : NAN;
}

void record_set_failure(struct record *record, const char *step, const char *message,
			const char *stderr_tail)
{
	struct record_failure failure = { (char *)step, (char *)message, (char *)stderr_tail };
	struct record_failure *copy = message ? codec_duplicate(&failure_codec, &failure) : NULL;
	codec_free(&failure_codec, record->failure);
	record->failure = copy;
}

struct record_metric *metric_list_add(struct metric_list *list, const char *name)
{
	return codec_map_add(&benchmark_metric_codec, list, name);
}

struct record_benchmark *record_add_benchmark(struct record *record, const char *name)
{
	return codec_map_add(&benchmark_codec, &record->benchmarks, name);
}

struct budget_result *record_add_budget(struct record *record, const char *metric)
{
	return codec_map_add(&budget_codec, &record->budgets, metric);
}

struct record_layouts *record_ensure_layouts(struct record *record)
{
	if (!record->layouts)
		record->layouts = codec_new(&layouts_codec);
	return record->layouts;
}

void record_metric_describe(struct record_metric *metric, double *values, size_t count)
{
	struct description description = stats_describe(values, count);
	metric->median = description.median;
	metric->mean = description.mean;
	metric->stddev = description.stddev;
	metric->min = description.min;
	metric->max = description.max;
	metric->low = description.low;
	metric->high = description.high;
}

void record_clear_statistics(struct record *record)
{
	EACH(metric, record->metrics) {
		free(metric->name);
		codec_clear(&timing_metric_codec, metric);
	}
	free(record->metrics.items);
	record->metrics = (struct metric_list){ 0 };
	codec_clear(&benchmarks_codec, &record->benchmarks);
}

void host_window_init(struct host_window *window)
{
	codec_init(&host_window_codec, window);
}

void host_window_clear(struct host_window *window)
{
	codec_clear(&host_window_codec, window);
}

void record_add_host_window(struct record *record, const struct host_window *window)
{
	codec_copy(&host_window_codec,
		   codec_list_add(&host_window_codec, &record->host_state_windows), window);
}
