/* Reads the input as a run's records, as its run.json and as a summary, through every reader.
 * Seeds: runs/v1/results.jsonl runs/v1/run.json runs/v1/workloads/0000-fill-old/[a-z]*.summary.json
 */
#include <string.h>

#include "core/compare/one_run.h"
#include "core/view/export/export.h"
#include "core/view/summary.h"
#include "lib/base/file.h"
#include "tests/fuzz/fuzz.h"

static const char plain_info[] = "{\"schema\":\"" SCHEMA_RUN "\"}";
static const char plain_record[] =
	"{\"schema\":\"" SCHEMA_WORKLOAD
	"\",\"name\":\"w\",\"status\":\"ok\",\"captures\":[{\"kind\":"
	"\"lane\",\"state\":\"summary_written\",\"summary_path\":\"input\"}]}\n";

static void put(const char *name, const void *bytes, size_t size)
{
	AUTO_FREE char *path = path_join(fuzz_directory(), name);
	unlink(path);
	file_write(path, bytes, size, NULL);
}

static bool visit(json_object *workload, void *context)
{
	return true;
}

static void read_run(const void *info, size_t info_size, const void *records, size_t records_size)
{
	static export_run_function *const exports[] = { export_markdown, export_junit, export_csv,
							export_gbench, export_hyperfine };
	static const struct selection everything;
	put("run.json", info, info_size);
	put("results.jsonl", records, records_size);
	AUTO_FREE char *comparison = path_join(fuzz_directory(), "comparison.json");
	unlink(comparison);

	AUTO_ERROR struct error error = { 0 };
	AUTO_STORED_RUN struct stored_run run = { 0 };
	AUTO_FCLOSE FILE *sink = fopen("/dev/null", "we");
	if (!stored_run_open(&run, fuzz_directory(), &error) ||
	    !one_run_judge(&run, &(struct run_outcome){ 0 }, &error))
		return;
	summary_print_run(&(struct view_target){ sink, sink }, &run, &error);
	for (size_t i = 0; i < COUNT_OF(exports) && stored_run_rewind(&run, NULL); i++) {
		struct export_source source = { .run = &run, .selection = &everything };
		error_clear(&error);
		exports[i](sink, &source, &error);
		caveats_free(&source.notes);
	}
	stored_run_each_planned(&run, visit, NULL, &error);
}

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	read_run(plain_info, strlen(plain_info), data, size);
	read_run(data, size, plain_record, strlen(plain_record));
}
