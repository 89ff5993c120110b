#include "core/compare/source.h"

#include <string.h>

#include "core/compare/excerpt.h"
#include "core/compare/foreign.h"
#include "lib/base/file.h"

static bool is_run(const char *path)
{
	AUTO_FREE char *folder = path_directory(path);
	AUTO_FREE char *results = path_join(folder, "results.jsonl");
	return file_is_directory(path) || str_equal(path_base(path), "results.jsonl") ||
	       (str_equal(path_base(path), "run.json") && file_exists(results));
}

bool compare_source_open(struct compare_source *source, const char *path, struct error *error)
{
	*source = (struct compare_source){ .name = path };
	if (is_run(path))
		return stored_run_open(&source->run, path, error);
	source->foreign = foreign_read(path, error);
	return source->foreign != NULL;
}

void compare_source_close(struct compare_source *source)
{
	stored_run_close(&source->run);
	json_object_put(source->foreign);
}

#define NAME_KEYS " schema name variant params command "

static const char *const keys[] = {
	[SOURCE_NAMES] = NAME_KEYS,
	[SOURCE_FIGURES] =
		NAME_KEYS "status exit_code failure gate threshold thresholds "
			  "executions benchmarks captures stdout_crc32 argv env scratch ",
};

static json_object *next_of_run(struct compare_source *source, enum source_part part,
				struct error *error)
{
	struct lines *lines = &source->run.lines;
	do {
		source->place.start = lines->offset;
		if (!lines_next(lines, error))
			return NULL;
	} while (strspn(lines->line, " \t") == lines->length);
	source->place.end = lines->offset;
	source->place.line = lines->number;
	AUTO_JSON json_object *record = excerpt_parse(lines->line, keys[part]);
	if (!record)
		record = json_parse(lines->line, lines->length, lines->path, lines->number,
				    lines->cut ? NULL : error);
	source->run.torn = !record && lines->cut;
	AUTO_FREE char *where = xasprintf("%s:%zu", lines->path, lines->number);
	return record && record_check_schema(record, SCHEMA_WORKLOAD, where, error) ? STEAL(record)
										    : NULL;
}

json_object *compare_source_next(struct compare_source *source, enum source_part part,
				 struct error *error)
{
	if (!source->foreign)
		return next_of_run(source, part, error);
	source->place.start = source->place.end++;
	return compare_source_at(source, source->place, error);
}

json_object *compare_source_at(struct compare_source *source, struct source_place place,
			       struct error *error)
{
	if (source->foreign)
		return json_object_get(json_at(json_get(source->foreign, "records"), place.start));
	const struct lines *lines = &source->run.lines;
	size_t length = (size_t)(place.end - place.start);
	AUTO_FREE char *line = xcalloc(length + 1, 1);
	if (pread(lines->fd, line, length, (off_t)place.start) < 0) {
		error_format_errno(error, "%s", lines->path);
		return NULL;
	}
	json_object *record = excerpt_parse(line, keys[SOURCE_FIGURES]);
	return record ? record : json_parse(line, length, lines->path, place.line, error);
}

bool compare_source_is_unfinished(const struct compare_source *source)
{
	return !source->foreign &&
	       (source->run.torn ||
		!str_equal(json_get_string(source->run.info, "status"), "complete"));
}

json_object *compare_source_host(const struct compare_source *source)
{
	return json_get(source->foreign ? source->foreign : source->run.info, "host");
}
