#include "core/compare/foreign.h"

#include <math.h>

#include "lib/base/clock.h"
#include "lib/base/json_stream.h"
#include "lib/base/text.h"

struct reader {
	struct json_stream *stream;
	json_object *records, *by_name;
	size_t value_count;
};

static json_object *add_record(struct reader *reader, const char *name)
{
	json_object *record = json_object_new_object();
	json_set_string(record, "name", name);
	json_set_string(record, "status", "ok");
	json_push(reader->records, record);
	if (json_length(reader->records) > FOREIGN_ENTRY_LIMIT)
		json_stream_fail(reader->stream, "more than the limit of 100,000 results");
	return record;
}

static bool count_values(struct reader *reader, size_t count)
{
	reader->value_count += count;
	if (reader->value_count > FOREIGN_VALUE_LIMIT)
		json_stream_fail(reader->stream, "more than the limit of 1,000,000 measurements");
	return reader->value_count <= FOREIGN_VALUE_LIMIT;
}

static void mark_failed(json_object *record, const char *message)
{
	json_set_string(record, "status", "failed");
	json_set_string(json_ensure_object(record, "failure"), "message", message);
}

/* With --ignore-failure a command may exit as it likes, but it must do so every time. */
static void read_exit_codes(json_object *record, json_object *codes)
{
	double first = json_as_number(json_at(codes, 0));
	json_set_number(record, "exit_code", first);
	JSON_EACH(code, codes)
		if (json_as_number(code) != first)
			mark_failed(record, "the command was killed, or its exit status varied");
}

/* Its user and system times are only means, which give no interval, so they are left out. */
static void add_command(struct reader *reader, json_object *result)
{
	const char *command = json_get_string(result, "command");
	json_object *times = json_get(result, "times");
	if (!command || !json_length(times)) {
		json_stream_fail(reader->stream, "the result that ends here has no %s",
				 command ? "`times`" : "`command`");
		return;
	}
	if (!count_values(reader, json_length(times)))
		return;
	json_object *record = add_record(reader, command);
	read_exit_codes(record, json_get(result, "exit_codes"));
	for (size_t i = 0; i < json_length(times); i++) {
		double ns = round(json_as_number(json_at(times, i)) * NS_PER_S);
		if (!(ns >= 0 && isfinite(ns)))
			json_stream_fail(reader->stream, "'%.80s' has %.40s for a time in seconds",
					 command, json_line(json_at(times, i)));
		json_object *execution = json_object_new_object();
		json_set_number(execution, "wall_ns", ns);
		json_push(json_ensure_array(record, "executions"), execution);
	}
}

static json_object *benchmark_record(struct reader *reader, const char *name)
{
	json_object *record = json_get(reader->by_name, name);
	if (record)
		return record;
	record = add_record(reader, name);
	json_set(reader->by_name, name, json_object_get(record));
	json_push(json_ensure_array(record, "gate"), json_string("real_time"));
	json_object *row = json_object_new_object();
	json_set_string(row, "name", name);
	json_ensure_object(row, "metrics");
	json_push(json_ensure_array(json_ensure_object(record, "benchmarks"), "rows"), row);
	return record;
}

static double ns_in_unit(const char *unit)
{
	return str_equal(unit, "ns")   ? 1
	       : str_equal(unit, "us") ? 1e3
	       : str_equal(unit, "ms") ? 1e6
	       : str_equal(unit, "s")  ? 1e9
				       : NAN;
}

static void add_figures(struct reader *reader, json_object *metrics, const json_object *entry,
			double to_ns)
{
	JSON_EACH_MEMBER(member, entry) {
		const char *key = JSON_KEY(member);
		double value = json_as_number(JSON_VALUE(member));
		bool is_time = str_equal(key, "real_time") || str_equal(key, "cpu_time");
		if (isnan(value) || str_ends(key, "_index") || str_equal(key, "repetitions") ||
		    str_equal(key, "threads") || str_equal(key, "iterations") ||
		    !count_values(reader, 1))
			continue;
		json_object *figure = json_ensure_object(metrics, key);
		json_set_string(figure, "unit", is_time ? "ns" : "");
		bool is_rate = str_ends(key, "_per_second") || str_ends(key, "_per_sec");
		json_set_string(figure, "better",
				is_time	  ? "lower"
				: is_rate ? "higher"
					  : "neutral");
		json_push(json_ensure_array(figure, "values"),
			  json_number(is_time ? value * to_ns : value));
	}
}

/* Each repetition is a value. Where only aggregates were kept, the median stands for them. */
static void add_benchmark(struct reader *reader, json_object *entry)
{
	const char *given = json_get_string_or(entry, "run_name", json_get_string(entry, "name"));
	double to_ns = ns_in_unit(json_get_string_or(entry, "time_unit", "ns"));
	const char *type = json_get_string_or(entry, "run_type", "iteration");
	bool aggregate = str_equal(type, "aggregate");
	if (!aggregate && !str_equal(type, "iteration"))
		json_stream_fail(reader->stream,
				 "the `run_type` '%.40s' is neither iteration nor aggregate", type);
	if (!given || isnan(to_ns)) {
		json_stream_fail(reader->stream, "the benchmark that ends here has %s",
				 given ? "a `time_unit` other than ns, us, ms and s" : "no `name`");
		return;
	}
	if (json_get_bool(entry, "skipped") ||
	    (aggregate && (json_get(reader->by_name, given) ||
			   !str_equal(json_get_string(entry, "aggregate_name"), "median"))))
		return;
	json_object *record = benchmark_record(reader, given);
	json_object *row = json_at(json_get(json_get(record, "benchmarks"), "rows"), 0);
	if (json_get_bool(entry, "error_occurred"))
		mark_failed(record, json_get_string_or(entry, "error_message", "it failed"));
	else if (json_get_number(entry, "real_time") >= 0)
		add_figures(reader, json_get(row, "metrics"), entry, to_ns);
	else
		json_stream_fail(reader->stream, "'%.80s' has no `real_time` of 0 or more", given);
}

static void read_list(struct reader *reader, void (*add)(struct reader *, json_object *))
{
	json_stream_enter(reader->stream, '[');
	while (json_stream_item(reader->stream)) {
		AUTO_JSON json_object *entry = json_stream_value(reader->stream);
		add(reader, entry);
	}
}

static void read_context(struct reader *reader, json_object *host)
{
	AUTO_JSON json_object *context = json_stream_value(reader->stream);
	json_set_string(host, "hostname", json_get_string(context, "host_name"));
	json_set_number(host, "cpu_count", json_get_number(context, "num_cpus"));
}

json_object *foreign_read(const char *path, struct error *error)
{
	AUTO_JSON json_object *document = json_object_new_object();
	AUTO_JSON json_object *by_name = json_object_new_object();
	struct reader reader = { json_stream_open(path, FOREIGN_ENTRY_BYTES),
				 json_ensure_array(document, "records"), by_name };
	bool is_object = json_stream_enter(reader.stream, '{');
	json_stream_limit_size(reader.stream, FOREIGN_FILE_BYTES);
	for (const char *key; (key = json_stream_key(reader.stream));) {
		if (str_equal(key, "results"))
			read_list(&reader, add_command);
		else if (str_equal(key, "benchmarks"))
			read_list(&reader, add_benchmark);
		else if (str_equal(key, "context"))
			read_context(&reader, json_ensure_object(document, "host"));
		else
			json_stream_skip(reader.stream);
	}
	bool is_whole = json_stream_close(reader.stream, error);
	if (is_whole && json_length(reader.records))
		return STEAL(document);
	if (is_whole || (!is_object && access(path, R_OK) == 0))
		error_format(error,
			     "%s%s; give a run's folder, or the JSON of hyperfine --export-json or "
			     "of Google Benchmark",
			     path, is_whole ? ": no results in it" : ":1: not a JSON object");
	return NULL;
}
