#include "core/record/stored_run.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "core/record/codec.h"
#include "lib/base/file.h"
#include "lib/base/json_stream.h"

enum { RECORD_LIMIT = 256 << 20, INFO_VALUE_LIMIT = 64 << 20 };
enum { INFO_KEY_LIMIT = 256 };
#define INFO_SIZE_LIMIT (UINT64_C(4) << 30)

static bool read_info(struct stored_run *run, const char *path, struct error *error)
{
	struct json_stream *stream = json_stream_open(path, INFO_VALUE_LIMIT);
	json_stream_limit_size(stream, INFO_SIZE_LIMIT);
	AUTO_JSON json_object *info = json_object_new_object();
	json_stream_enter(stream, '{');
	for (const char *key; (key = json_stream_key(stream));) {
		if (json_object_object_length(info) == INFO_KEY_LIMIT)
			json_stream_fail(stream, "more keys than the limit of %d", INFO_KEY_LIMIT);
		else if (str_equal(key, "catalog"))
			json_stream_skip(stream);
		else
			json_set(info, key, json_stream_value(stream));
	}
	codec_read(&run_info_codec, &run->run_info, info);
	return json_stream_close(stream, error) &&
	       record_check_schema(info, SCHEMA_RUN, path, error);
}

bool stored_run_open(struct stored_run *run, const char *path, struct error *error)
{
	*run = (struct stored_run){ 0 };
	bool inside = str_equal(path_base(path), "run.json") ||
		      str_equal(path_base(path), "results.jsonl");
	run->directory = inside && !file_is_directory(path) ? path_directory(path) : xstrdup(path);
	run->results_path = path_join(run->directory, "results.jsonl");
	AUTO_FREE char *info_path = path_join(run->directory, "run.json");
	if (!file_exists(path))
		return error_errno(error, "%s", path);
	if (!file_exists(info_path))
		return error_set(error, "%s: not a run's folder: it has no run.json", path);
	return read_info(run, info_path, error) && stored_run_rewind(run, error);
}

void stored_run_close(struct stored_run *run)
{
	lines_close(&run->lines);
	run_info_clear(&run->run_info);
	json_object_put(run->json);
	free(run->results_path);
	free(run->directory);
	*run = (struct stored_run){ 0 };
}

bool stored_run_rewind(struct stored_run *run, struct error *error)
{
	lines_close(&run->lines);
	run->record_start = run->record_end = 0;
	run->part = RECORD_WHOLE;
	return lines_open(&run->lines, run->results_path, RECORD_LIMIT, error);
}

static struct record *parse_line(struct stored_run *run, struct error *error)
{
	const struct lines *lines = &run->lines;
	/* A record is written with its line end, so only a line without one can be torn. */
	json_object *json = run->json = json_parse(lines->line, lines->length, lines->path,
						   lines->number, lines->cut ? NULL : error);
	if (!json) {
		run->torn = lines->cut;
		return NULL;
	}
	AUTO_FREE char *where = xasprintf("%s:%zu", lines->path, lines->number);
	return record_check_schema(json, SCHEMA_WORKLOAD, where, error) ? record_from_json(json)
									: NULL;
}

struct record *stored_run_next_record(struct stored_run *run, struct error *error)
{
	struct lines *lines = &run->lines;
	json_object_put(STEAL(run->json));
	for (uint64_t start = lines->offset; lines_next(lines, error); start = lines->offset) {
		if (strspn(lines->line, " \t") == lines->length)
			continue;
		struct record *record = lines->cut ? NULL : record_excerpt(lines->line, run->part);
		if (!record)
			record = parse_line(run, error);
		if (record) {
			run->record_start = start;
			run->record_end = lines->offset;
		}
		return record;
	}
	return NULL;
}

bool stored_run_lacks_workload(const struct stored_run *run, const struct record *record)
{
	const struct run_against *against = run->run_info.against;
	return against && record->status != RECORD_OK && record->status != RECORD_INTERRUPTED &&
	       str_equal(record->variant, against->revision) &&
	       strlist_contains(&against->new_workloads, record->name);
}

struct record *stored_record_reread(const char *run_directory, uint64_t start, uint64_t end,
				    struct error *error)
{
	AUTO_FREE char *path = path_join(run_directory, "results.jsonl");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t length = (size_t)(end - start);
	AUTO_FREE char *line = xmalloc(length);
	if (fd < 0 || pread(fd, line, length, (off_t)start) != (ssize_t)length) {
		error_format(error, "%s: changed while it was being read", path);
		return NULL;
	}
	return record_from_line(line, length, path, 1, error);
}

/* Leaves the stream at the value of `wanted` in the object that comes next. */
static bool seek_member(struct json_stream *stream, const char *wanted)
{
	json_stream_enter(stream, '{');
	for (const char *key; (key = json_stream_key(stream)); json_stream_skip(stream))
		if (str_equal(key, wanted))
			return true;
	json_stream_fail(stream, "'%s' is missing", wanted);
	return false;
}

char *stored_path(const char *run_directory, const char *relative, struct error *error)
{
	AUTO_FREE char *fenced = xasprintf("/%s/", relative ? relative : "");
	if (relative && relative[0] != '/' && !strstr(fenced, "/../"))
		return path_join(run_directory, relative);
	error_format(error, "%s: a record names '%s', which is no file inside the run's folder",
		     run_directory, relative ? relative : "");
	return NULL;
}

bool stored_records_load(const char *path, struct record_list *records, struct error *error)
{
	AUTO_STORED_RUN struct stored_run file = { .results_path = xstrdup(path) };
	bool opened = stored_run_rewind(&file, error);
	for (struct record *record; opened && (record = stored_run_next_record(&file, error));)
		*ARRAY_ADD(records->items, records->count) = record;
	return !error->message;
}

bool stored_run_visit_planned(const struct stored_run *run,
			      bool (*visit)(struct planned_workload *workload, void *context),
			      void *context, struct error *error)
{
	AUTO_FREE char *path = path_join(run->directory, "run.json");
	struct json_stream *stream = json_stream_open(path, INFO_VALUE_LIMIT);
	bool more = seek_member(stream, "catalog") && seek_member(stream, "workloads") &&
		    json_stream_enter(stream, '[');
	while (more && json_stream_item(stream)) {
		AUTO_JSON json_object *json = json_stream_value(stream);
		AUTO_PLANNED struct planned_workload workload;
		planned_workload_from_json(&workload, json);
		more = json && visit(&workload, context);
	}
	return json_stream_close(stream, error);
}

struct lane_summary *stored_lane_summary(const char *run_directory,
					 const struct record_capture *capture, struct error *error)
{
	AUTO_FREE char *path = stored_path(run_directory, capture->summary_path, error);
	return path ? lane_summary_read(path, error) : NULL;
}

char *stored_whole_path(const char *run_directory, const char *relative, int64_t size_bytes,
			struct error *error)
{
	AUTO_FREE char *path = stored_path(run_directory, relative, error);
	long long written = size_bytes;
	struct stat status;
	if (!path || stat(path, &status) != 0 || status.st_size >= written)
		return STEAL(path);
	error_format(error, "%s: it is cut short, at %lld of %lld bytes", path,
		     (long long)status.st_size, written);
	return NULL;
}
