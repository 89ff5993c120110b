#include "core/compare/source.h"

#include <string.h>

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
	return foreign_read(path, &source->foreign, &source->run.run_info.host, error);
}

void compare_source_close(struct compare_source *source)
{
	stored_run_close(&source->run);
	record_list_free(&source->foreign);
	record_free(source->latest);
}

static struct record *parse(struct compare_source *source, const char *line, size_t length,
			    size_t number, enum record_part part, struct error *error)
{
	record_free(source->latest);
	source->latest = record_excerpt(line, part);
	if (!source->latest)
		source->latest =
			record_from_line(line, length, source->run.lines.path, number, error);
	return source->latest;
}

static struct record *next_of_run(struct compare_source *source, enum record_part part,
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
	struct record *record = parse(source, lines->line, lines->length, lines->number, part,
				      lines->cut ? NULL : error);
	source->run.torn = !record && lines->cut;
	return record;
}

struct record *compare_source_next(struct compare_source *source, enum record_part part,
				   struct error *error)
{
	if (!source->foreign.count)
		return next_of_run(source, part, error);
	source->place.start = source->place.end++;
	return compare_source_at(source, source->place, error);
}

struct record *compare_source_at(struct compare_source *source, struct source_place place,
				 struct error *error)
{
	if (source->foreign.count)
		return place.start < source->foreign.count ? source->foreign.items[place.start]
							   : NULL;
	const struct lines *lines = &source->run.lines;
	size_t length = (size_t)(place.end - place.start);
	AUTO_FREE char *line = xcalloc(length + 1, 1);
	if (pread(lines->fd, line, length, (off_t)place.start) < 0) {
		error_format_errno(error, "%s", lines->path);
		return NULL;
	}
	return parse(source, line, length, place.line, RECORD_FIGURES, error);
}

bool compare_source_is_unfinished(const struct compare_source *source)
{
	return !source->foreign.count &&
	       (source->run.torn || source->run.run_info.status != RUN_STATUS_COMPLETE);
}
