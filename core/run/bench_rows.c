#include "core/run/bench_rows.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <uthash.h>

#include "core/compare/google_names.h"
#include "core/compare/harness.h"
#include "lib/base/json_stream.h"
#include "lib/base/lines.h"
#include "lib/stats/describe.h"

struct series {
	char *id; /* the row's name, a NUL, and the key */
	double *values;
	size_t count;
	UT_hash_handle hh;
};

struct reader {
	struct bench_rows *rows;
	struct series *series;
	struct google_name *names;
};

static void count_error(struct reader *reader, const char *message)
{
	if (reader->rows->error_count++ == 0)
		reader->rows->first_error = xstrdup(message);
}

/* Takes "PATH:LINE: cause" or "PATH: cause", if there is one. The path is a temporary one. */
static void count_file_error(struct reader *reader, const char *path, struct error *error)
{
	if (!error->message)
		return;
	const char *rest = error->message + strlen(path) + 1;
	AUTO_FREE char *message = *rest == ' ' ? xstrdup(rest + 1) : xasprintf("line %s", rest);
	count_error(reader, message);
	error_clear(error);
}

static void add_value(struct reader *reader, const char *name, const char *key, double value)
{
	if (str_equal(key, "allocated_bytes"))
		reader->rows->allocated_bytes = fmax(reader->rows->allocated_bytes, value);
	AUTO_FREE char *id = xasprintf("%s%c%s", name, '\0', key);
	size_t length = strlen(name) + 1 + strlen(key);
	struct series *series;
	HASH_FIND(hh, reader->series, id, length, series);
	if (!series && HASH_COUNT(reader->series) == BENCH_METRIC_LIMIT) {
		count_error(reader, "more than the limit of 10,000 different figures");
		return;
	}
	if (!series) {
		series = xcalloc(1, sizeof *series);
		series->id = STEAL(id);
		HASH_ADD_KEYPTR(hh, reader->series, series->id, length, series);
	}
	*ARRAY_ADD(series->values, series->count) = value;
}

static void add_row(struct reader *reader, const json_object *row, const char *name)
{
	/* Passed over in silence, a figure in quotes would leave a median of the other rows. */
	JSON_EACH_MEMBER(member, row) {
		json_object *value = JSON_VALUE(member);
		if (value && isnan(json_as_number(value)) &&
		    *key_meaning_of(JSON_KEY(member)).unit) {
			AUTO_FREE char *message =
				xasprintf("%.80s of %.80s is %.80s, not a number", JSON_KEY(member),
					  name, json_line(value));
			count_error(reader, message);
			return;
		}
	}
	reader->rows->row_count++;
	JSON_EACH_MEMBER(member, row) {
		double value = json_as_number(JSON_VALUE(member));
		if (!isnan(value))
			add_value(reader, name, JSON_KEY(member), value);
	}
}

/* Times become ns, and the keys that only describe the row go. */
static void add_google_row(struct reader *reader, json_object *row)
{
	static const char *const bookkeeping[] = { "family_index", "per_family_instance_index",
						   "repetitions", "repetition_index", "threads" };
	static const char *const units[] = { "ns", "us", "ms", "s" };
	static const char *const times[] = { "real_time", "cpu_time" };
	const char *given = google_entry_name(row);
	AUTO_FREE char *name =
		given ? google_names_distinct(reader->names, given, google_entry_order(row)) : NULL;
	double to_ns = NAN;
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (str_equal(json_get_string_or(row, "time_unit", "ns"), units[i]))
			to_ns = pow(1000, (double)i);
	if (!name || isnan(to_ns) || json_get_bool(row, "error_occurred")) {
		count_error(reader,
			    json_get_string_or(row, "error_message",
					       "a benchmark with no name or an unknown time_unit"));
		return;
	}
	if (json_get_bool(row, "skipped"))
		return;
	const char *type = json_get_string_or(row, "run_type", "iteration");
	if (!str_equal(type, "iteration") && !str_equal(type, "aggregate")) {
		count_error(reader, "a run_type that is neither iteration nor aggregate");
		return;
	}
	if (str_equal(type, "aggregate")) {
		/* With --benchmark_report_aggregates_only, the median is all there is. */
		AUTO_FREE char *id = xasprintf("%s%creal_time", name, '\0');
		struct series *repetitions;
		HASH_FIND(hh, reader->series, id, strlen(name) + sizeof "real_time", repetitions);
		if (repetitions || !str_equal(json_get_string(row, "aggregate_name"), "median"))
			return;
		json_object_object_del(row, "iterations");
	}
	for (size_t i = 0; i < COUNT_OF(bookkeeping); i++)
		json_object_object_del(row, bookkeeping[i]);
	for (size_t i = 0; i < COUNT_OF(times); i++)
		json_set_number(row, times[i], json_get_number(row, times[i]) * to_ns);
	reader->rows->has_open_count |= !strstr(name, GOOGLE_FIXED_COUNT);
	add_row(reader, row, name);
}

static void add_google_name(struct reader *reader, json_object *row)
{
	google_names_add(&reader->names, row);
}

/* False if the file is no such document. */
static bool walk_google_document(struct reader *reader, const char *path,
				 void (*add)(struct reader *, json_object *), struct error *error)
{
	struct json_stream *stream = json_stream_open(path, BENCH_LINE_LIMIT);
	bool found = false;
	json_stream_enter(stream, '{');
	for (const char *key; (key = json_stream_key(stream));) {
		if (!str_equal(key, "benchmarks") || !json_stream_enter(stream, '[')) {
			json_stream_skip(stream);
			continue;
		}
		found = true;
		while (json_stream_item(stream)) {
			AUTO_JSON json_object *row = json_stream_value(stream);
			if (row)
				add(reader, row);
		}
	}
	json_stream_close(stream, error);
	return found;
}

static bool read_google_document(struct reader *reader, const char *path)
{
	AUTO_ERROR struct error error = { 0 };
	bool found = walk_google_document(reader, path, add_google_name, NULL) &&
		     walk_google_document(reader, path, add_google_row, &error);
	count_file_error(reader, path, &error);
	google_names_free(&reader->names);
	return found;
}

static void read_row(struct reader *reader, const struct lines *lines, struct error *error)
{
	if (lines->length > BENCH_LINE_LIMIT) {
		error_format(error, "%s:%zu: longer than the limit of 1 MiB", lines->path,
			     lines->number);
		return;
	}
	AUTO_JSON json_object *row =
		json_parse(lines->line, lines->length, lines->path, lines->number, error);
	const char *name = json_get(row, "name") ? json_get_string(row, "name") : "default";
	if (json_object_is_type(row, json_type_object) && name)
		add_row(reader, row, name);
	else if (row)
		error_format(error, "%s:%zu: %s", lines->path, lines->number,
			     name ? "not a JSON object" : "`name` is not a string");
}

/* A long line is one bad row: stopping at it would leave medians of the earlier rows alone. */
static void read_lines(struct reader *reader, const char *path)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_LINES struct lines lines = { 0 };
	bool opened = lines_open(&lines, path, BENCH_FILE_LIMIT, &error);
	while (opened && lines_next(&lines, &error)) {
		if (strspn(lines.line, " \t") != lines.length)
			read_row(reader, &lines, &error);
		count_file_error(reader, path, &error);
	}
	count_file_error(reader, path, &error);
}

void bench_rows_read(const char *path, struct bench_rows *rows)
{
	*rows = (struct bench_rows){ .allocated_bytes = NAN };
	struct reader reader = { rows };
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
		return;
	if (status.st_size > BENCH_FILE_LIMIT)
		count_error(&reader, "the file is larger than the limit of 64 MiB");
	else if (!read_google_document(&reader, path))
		read_lines(&reader, path);

	struct series *series = reader.series;

	HASH_CLEAR(hh, reader.series);
	for (struct series *next; series; series = next) {
		next = series->hh.next;
		*ARRAY_ADD(rows->medians.items, rows->medians.count) =
			(struct bench_value){ series->id,
					      stats_median(series->values, series->count) };
		free(series->values);
		free(series);
	}
}

void bench_rows_free(struct bench_rows *rows)
{
	EACH(median, rows->medians)
		free(median->id);
	free(rows->medians.items);
	free(rows->first_error);
}
