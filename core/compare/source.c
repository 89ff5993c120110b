#include "core/compare/source.h"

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

json_object *compare_source_next(struct compare_source *source, struct error *error)
{
	if (source->foreign) {
		source->place.start = source->place.end++;
		return compare_source_at(source, source->place, error);
	}
	json_object *record = stored_run_next(&source->run, error);
	source->place = (struct source_place){ source->run.record_start, source->run.record_end };
	return record;
}

json_object *compare_source_at(struct compare_source *source, struct source_place place,
			       struct error *error)
{
	if (source->foreign)
		return json_object_get(json_at(json_get(source->foreign, "records"), place.start));
	return stored_run_record_at(&source->run, place.start, place.end, error);
}

json_object *compare_source_host(const struct compare_source *source)
{
	return json_get(source->foreign ? source->foreign : source->run.info, "host");
}
