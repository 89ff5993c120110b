#include "core/compare/foreign.h"

#include <math.h>
#include <uthash.h>

#include "core/compare/google_names.h"
#include "core/record/codec.h"
#include "lib/base/clock.h"
#include "lib/base/json_stream.h"
#include "lib/base/text.h"

/* A Google Benchmark, whose repetitions are entries of their own. */
struct benchmark {
	char *key;
	double order;
	struct record *record;
	UT_hash_handle hh;
};

struct reader {
	struct json_stream *stream;
	struct record_list *records;
	struct benchmark *benchmarks;
	struct google_name *names;
	size_t value_count;
};

static struct record *add_record(struct reader *reader, const char *name)
{
	struct record *record = record_new();
	text_replace(&record->name, name);
	record->status = RECORD_OK;
	*ARRAY_ADD(reader->records->items, reader->records->count) = record;
	if (reader->records->count > FOREIGN_ENTRY_LIMIT)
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

static void mark_failed(struct record *record, const char *message)
{
	record->status = RECORD_FAILED;
	record_set_failure(record, "workload", message, NULL);
}

/* With --ignore-failure a command may exit as it likes, but it must do so every time. */
static void read_exit_codes(struct record *record, json_object *codes)
{
	double first = json_as_number(json_at(codes, 0));
	record->exit_code = fabs(first) <= INT32_MAX ? (int64_t)first : NO_INTEGER;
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
	struct record *record = add_record(reader, command);
	text_replace(&record->command, command);
	codec_read(&pairs_codec, &record->params, json_get(result, "parameters"));
	if (record->params.count > FOREIGN_KEY_LIMIT)
		json_stream_fail(reader->stream, "more than the limit of 1,000 parameters");
	read_exit_codes(record, json_get(result, "exit_codes"));
	for (size_t i = 0; i < json_length(times); i++) {
		double ns = round(json_as_number(json_at(times, i)) * NS_PER_S);
		if (!(ns >= 0 && isfinite(ns)))
			json_stream_fail(reader->stream, "'%.80s' has %.40s for a time in seconds",
					 command, json_line(json_at(times, i)));
		execution_list_add(&record->executions)->wall_ns = ns;
	}
}

/* NULL if it is not there yet, unless `may_add`. */
static struct record *benchmark_record(struct reader *reader, const json_object *entry,
				       bool may_add)
{
	const char *name = google_entry_name(entry);
	double order = google_entry_order(entry);
	AUTO_FREE char *key = xasprintf("%.0f %s", order, name);
	struct benchmark *benchmark;
	HASH_FIND_STR(reader->benchmarks, key, benchmark);
	if (benchmark || !may_add)
		return benchmark ? benchmark->record : NULL;
	struct record *record = add_record(reader, name);
	record->gate = xcalloc(1, sizeof *record->gate);
	strlist_add(record->gate, "real_time");
	record_add_benchmark(record, name);
	benchmark = xmalloc(sizeof *benchmark);
	*benchmark = (struct benchmark){ STEAL(key), order, record };
	HASH_ADD_KEYPTR(hh, reader->benchmarks, benchmark->key, strlen(benchmark->key), benchmark);
	return record;
}

/* Also frees what the reader kept of them. */
static void name_benchmarks(struct reader *reader)
{
	struct benchmark *benchmark = reader->benchmarks;
	HASH_CLEAR(hh, reader->benchmarks);
	for (struct benchmark *next; benchmark; benchmark = next) {
		next = benchmark->hh.next;
		struct record *record = benchmark->record;
		AUTO_FREE char *name =
			google_names_distinct(reader->names, record->name, benchmark->order);
		text_replace(&record->name, name);
		text_replace(&record->benchmarks.items->name, name);
		free(benchmark->key);
		free(benchmark);
	}
	google_names_free(&reader->names);
}

static double ns_in_unit(const char *unit)
{
	return str_equal(unit, "ns")   ? 1
	       : str_equal(unit, "us") ? 1e3
	       : str_equal(unit, "ms") ? 1e6
	       : str_equal(unit, "s")  ? 1e9
				       : NAN;
}

static bool is_time(const char *key)
{
	return str_equal(key, "real_time") || str_equal(key, "cpu_time");
}

static struct record_metric *figure_of(struct metric_list *metrics, const char *key)
{
	struct record_metric *figure = metric_list_find(metrics, key);
	if (figure)
		return figure;
	bool is_rate = str_ends(key, "_per_second") || str_ends(key, "_per_sec");
	figure = metric_list_add(metrics, key);
	text_replace(&figure->unit, is_time(key) ? "ns" : "");
	figure->better = is_time(key) ? PROFRUN_LOWER : is_rate ? PROFRUN_HIGHER : PROFRUN_NEUTRAL;
	return figure;
}

static void add_figures(struct reader *reader, struct metric_list *metrics,
			const json_object *entry, double to_ns)
{
	JSON_EACH_MEMBER(member, entry) {
		const char *key = JSON_KEY(member);
		double value = json_as_number(JSON_VALUE(member));
		if (isnan(value) || str_ends(key, "_index") || str_equal(key, "repetitions") ||
		    str_equal(key, "threads") || str_equal(key, "iterations") ||
		    !count_values(reader, 1))
			continue;
		struct number_list *values = &figure_of(metrics, key)->values;
		*ARRAY_ADD(values->items, values->count) = is_time(key) ? value * to_ns : value;
		if (metrics->count > FOREIGN_KEY_LIMIT) {
			json_stream_fail(reader->stream, "more than the limit of 1,000 counters");
			return;
		}
	}
}

/* Each repetition is a value. Where only aggregates were kept, the median stands for them. */
static void add_benchmark(struct reader *reader, json_object *entry)
{
	const char *given = google_entry_name(entry);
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
	google_names_add(&reader->names, entry);
	if (json_get_bool(entry, "skipped") ||
	    (aggregate && (benchmark_record(reader, entry, false) ||
			   !str_equal(json_get_string(entry, "aggregate_name"), "median"))))
		return;
	struct record *record = benchmark_record(reader, entry, true);
	if (json_get_bool(entry, "error_occurred"))
		mark_failed(record, json_get_string_or(entry, "error_message", "it failed"));
	else if (json_get_number(entry, "real_time") >= 0)
		add_figures(reader, &record->benchmarks.items->metrics, entry, to_ns);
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

static void read_context(struct reader *reader, struct run_host *host)
{
	AUTO_JSON json_object *context = json_stream_value(reader->stream);
	text_replace(&host->hostname, json_get_string(context, "host_name"));
	host->cpu_count = json_get_int(context, "num_cpus", 0);
}

bool foreign_read(const char *path, struct record_list *records, struct run_host *host,
		  struct error *error)
{
	struct reader reader = { json_stream_open(path, FOREIGN_ENTRY_BYTES), records };
	bool is_object = json_stream_enter(reader.stream, '{');
	json_stream_limit_size(reader.stream, FOREIGN_FILE_BYTES);
	for (const char *key; (key = json_stream_key(reader.stream));) {
		if (str_equal(key, "results"))
			read_list(&reader, add_command);
		else if (str_equal(key, "benchmarks"))
			read_list(&reader, add_benchmark);
		else if (str_equal(key, "context"))
			read_context(&reader, host);
		else
			json_stream_skip(reader.stream);
	}
	name_benchmarks(&reader);
	bool is_whole = json_stream_close(reader.stream, error);
	if (is_whole && records->count)
		return true;
	if (is_whole || (!is_object && access(path, R_OK) == 0))
		error_format(error,
			     "%s%s; give a run's folder, or the JSON of hyperfine --export-json or "
			     "of Google Benchmark",
			     path, is_whole ? ": no results in it" : ":1: not a JSON object");
	return false;
}
