/* One file of a run's folder, beside sound others, through every command that reads a run. The
 * schema that the input names says which file it is.
 * Seeds: records/[a-z]*
 */
#include <string.h>

#include "core/compare/one_run.h"
#include "core/compare/two_runs.h"
#include "core/shard/merge.h"
#include "core/view/export/export.h"
#include "core/view/report/report.h"
#include "core/view/terminal/details.h"
#include "core/view/terminal/summary.h"
#include "lib/base/file.h"
#include "tests/fuzz/fuzz.h"

enum { INFO, SUMMARY, COMPARISON, RECORDS, FILE_COUNT };

static const struct {
	const char *name, *schema, *sound;
} files[FILE_COUNT] = {
	[INFO] = { "run.json", SCHEMA_RUN,
		   "{\"schema\":\"" SCHEMA_RUN "\",\"shard\":{\"index\":1,\"count\":1},"
		   "\"catalog\":{\"workloads\":[]}}" },
	[SUMMARY] = { "summary.json", SCHEMA_SUMMARY, "{\"schema\":\"" SCHEMA_SUMMARY "\"}" },
	[COMPARISON] = { "comparison.json", SCHEMA_COMPARISON },
	[RECORDS] = { "results.jsonl", SCHEMA_WORKLOAD,
		      "{\"schema\":\"" SCHEMA_WORKLOAD "\",\"name\":\"w\",\"status\":\"ok\","
		      "\"artifact_root\":\"w\",\"captures\":[{\"kind\":\"lane\",\"state\":"
		      "\"summary_written\",\"summary_path\":\"summary.json\"}]}\n" },
};

static int write_run(const char *folder, const uint8_t *data, size_t size)
{
	int chosen = 0;
	while (chosen < RECORDS &&
	       !memmem(data, size, files[chosen].schema, strlen(files[chosen].schema)))
		chosen++;
	directory_make(folder, NULL);
	for (int i = 0; i < FILE_COUNT; i++) {
		AUTO_FREE char *path = path_join(folder, files[i].name);
		if (i == chosen)
			file_write(path, data, size, NULL);
		else if (files[i].sound)
			file_write(path, files[i].sound, strlen(files[i].sound), NULL);
	}
	return chosen;
}

static void view(struct stored_run *run, FILE *sink)
{
	static export_run_function *const exports[] = { export_markdown, export_junit, export_csv,
							export_gbench, export_hyperfine };
	static const struct selection everything;
	AUTO_ERROR struct error error = { 0 };
	const struct view_target target = { { sink, .width = 60 }, { sink } };
	for (enum summary_kind kind = 0; kind <= SUMMARY_VERDICTS; kind++) {
		summary_print(&target, run, &(struct summary_request){ kind }, &error);
		error_clear(&error);
	}
	if (stored_run_rewind(run, NULL))
		details_print(&target, run, &(struct details_request){ .top = SIZE_MAX }, &error);
	for (size_t i = 0; i < COUNT_OF(exports) && stored_run_rewind(run, NULL); i++) {
		struct export_source source = { .run = run, .selection = &everything };
		error_clear(&error);
		exports[i](sink, &source, &error);
		caveat_groups_free(&source.notes);
	}
	error_clear(&error);
	report_write(run, &error);
}

static void compare_with_itself(const char *folder, FILE *sink)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_TWO_RUNS struct two_runs runs = { .trusts_unpaired = true };
	AUTO_COMPARISON struct comparison comparison = { { sink } };
	if (compare_source_open(&runs.baseline, folder, &error) &&
	    compare_source_open(&runs.candidate, folder, &error))
		two_runs_compare(&runs, &comparison, &error);
}

static void merge_alone(const char *folder)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_STRLIST struct strlist paths = { 0 };
	strlist_add(&paths, folder);
	AUTO_FREE char *output = path_join(fuzz_directory(), "merged");
	AUTO_STORE struct store store = { 0 };
	struct merge *merge = merge_open(&paths, NULL, &error);
	if (merge && store_create(&store, output, &error) == STORE_OK)
		merge_write(merge, &store, &error);
	merge_free(merge);
	tree_remove(output, NULL);
}

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_FREE char *folder = path_join(fuzz_directory(), "run");
	tree_remove(folder, NULL);
	int chosen = write_run(folder, data, size);
	AUTO_ERROR struct error error = { 0 };
	AUTO_STORED_RUN struct stored_run run = { 0 };
	AUTO_FCLOSE FILE *sink = fopen("/dev/null", "we");
	AUTO_RUN_OUTCOME struct run_outcome outcome = { 0 };
	if (!stored_run_open(&run, folder, &error) ||
	    (chosen == RECORDS && !one_run_judge(folder, NULL, &outcome, &error)))
		return;
	view(&run, sink);
	if (chosen != COMPARISON)
		compare_with_itself(folder, sink);
	if (chosen == INFO || chosen == RECORDS)
		merge_alone(folder);
}
