#include "core/history/stored.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "core/compare/source.h"
#include "core/git/commits.h"
#include "core/history/figures.h"
#include "lib/base/file.h"

enum { DEPTH_LIMIT = 16 };

struct reader {
	struct history *history;
	const struct stored_request *request;
	struct figure_reader figures;
	struct intern seen; /* folders, by device and inode */
};

static void forget_points(struct history *history, size_t run)
{
	EACH(series, history->series)
		while (series->count && series->items[series->count - 1].run == run)
			series->count--;
}

static void add_run(struct history *history, const struct stored_run *stored)
{
	const struct run_info *info = &stored->run_info;
	const struct run_host *host = &info->host;
	/* It goes into a command that the user may paste. */
	const char *commit = info->git ? info->git->commit : "";
	bool is_hash = *commit && !commit[strspn(commit, "0123456789abcdef")];
	size_t number = history->runs.count;
	*ARRAY_ADD(history->runs.items, history->runs.count) = (struct history_run){
		.directory = xstrdup(stored->directory),
		.commit = is_hash ? xstrdup(commit) : NULL,
		.catalog_path = xstrdup(info->catalog_path),
		.hostname = xstrdup(host->hostname ? host->hostname : ""),
		.host = xasprintf("%s, %lld CPUs, Linux %s",
				  host->cpu_model ? host->cpu_model : "an unknown processor",
				  (long long)host->cpu_count, host->kernel ? host->kernel : "?"),
		.version = xstrdup(info->version ? info->version : "?"),
		.dirty = info->git && info->git->dirty,
		.started_unix_ns = info->started_unix_ns,
		.number = number,
	};
}

static bool read_records(struct reader *reader, struct compare_source *source, struct error *error)
{
	const struct run_info *info = &source->run.run_info;
	if (!figures_begin_run(&reader->figures, &source->run, error))
		return false;
	int64_t count = 0;
	size_t selected = 0, succeeded = 0;
	for (struct record *record; (record = compare_source_next(source, RECORD_MEDIANS, error));
	     count++) {
		/* Of a run with --against, only the working tree is at the run's commit. */
		if (info->against && count % 2 == 0)
			continue;
		if (info->against)
			text_replace(&record->variant, NULL);
		if (!selection_has_record(reader->request->selection, record))
			continue;
		selected++;
		if (record->status != RECORD_OK)
			continue;
		succeeded++;
		figures_add_record(&reader->figures, record);
	}
	if (!error->message && info->status == RUN_STATUS_COMPLETE && count < info->workload_count)
		return error_set(error, "%s has only %lld of its %lld records",
				 source->run.results_path, (long long)count,
				 (long long)info->workload_count);
	if (!error->message && selected && !succeeded)
		return error_set(error, "no workload succeeded in it; `profrun show` says why");
	return !error->message;
}

static void read_run(struct reader *reader, const char *path)
{
	struct history *history = reader->history;
	AUTO_ERROR struct error error = { 0 };
	CLEANUP(compare_source_close) struct compare_source source = { .name = path };
	if (stored_run_open(&source.run, path, &error) && read_records(reader, &source, &error)) {
		add_run(history, &source.run);
		return;
	}
	forget_points(history, history->runs.count);
	pairs_set(&history->skipped, path, error.message);
}

static bool has_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = path_join(folder, name);
	return file_exists(path);
}

/* The comparisons that bisect and --commits leave measure old commits on a later day. */
static int is_wanted(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && fnmatch("[0-9][0-9][0-9][0-9]*-??????????"
						  "-??????????",
						  entry->d_name, 0) != 0;
}

static void read_folder(struct reader *reader, const char *path, int depth)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode) || depth > DEPTH_LIMIT)
		return;
	const uint64_t key[] = { status.st_dev, status.st_ino };
	uint32_t known = reader->seen.count;
	if (intern_add(&reader->seen, key, sizeof key) < known)
		return;
	if (has_file(path, "run.json") || has_file(path, "results.jsonl")) {
		read_run(reader, path);
		return;
	}
	struct dirent **entries;
	int count = scandir(path, &entries, is_wanted, alphasort);
	if (count < 0) {
		pairs_set(&reader->history->skipped, path, "the folder cannot be read");
		return;
	}
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *inner = path_join(path, entry->d_name);
		read_folder(reader, inner, depth + 1);
	}
	free(entries);
}

static int by_rank_and_time(const void *left, const void *right)
{
	const struct history_run *a = left, *b = right;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	if (a->started_unix_ns != b->started_unix_ns)
		return a->started_unix_ns < b->started_unix_ns ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static int by_run(const void *left, const void *right)
{
	const struct history_point *a = left, *b = right;
	return (a->run > b->run) - (a->run < b->run);
}

/* A run whose commit the repository lacks follows the one that was made before it. */
static void put_in_order(struct history *history, const char *repository)
{
	struct history_run *runs = history->runs.items;
	size_t count = history->runs.count;
	AUTO_STRLIST struct strlist commits = { 0 }, ordered = { 0 };
	EACH(run, history->runs)
		if (run->commit)
			strlist_add(&commits, run->commit);
	commits_in_order(repository, &commits, &ordered);
	CLEANUP(intern_free) struct intern ranks = { 0 };
	EACH(commit, ordered)
		intern_add(&ranks, *commit, strlen(*commit));
	qsort(runs, count, sizeof *runs, by_rank_and_time);
	for (size_t i = 0; i < count; i++) {
		const char *commit = runs[i].commit ? runs[i].commit : "";
		uint32_t rank = intern_find(&ranks, commit, strlen(commit));
		history->ordered_by_time |= rank == INTERN_ABSENT;
		runs[i].rank = rank != INTERN_ABSENT ? rank : i ? runs[i - 1].rank : 0;
	}
	qsort(runs, count, sizeof *runs, by_rank_and_time);

	AUTO_FREE uint32_t *places = xcalloc(count, sizeof *places);
	for (size_t i = 0; i < count; i++)
		places[runs[i].number] = (uint32_t)i;
	EACH(series, history->series) {
		EACH(point, *series)
			point->run = places[point->run];
		qsort(series->items, series->count, sizeof *series->items, by_run);
	}
}

bool history_read(struct history *history, const struct stored_request *request,
		  struct error *error)
{
	EACH(path, *request->paths)
		if (!file_exists(*path))
			return error_errno(error, "%s", *path);
	struct reader reader = { history, request, { history, request->metrics } };
	EACH(path, *request->paths) {
		const char *name = path_base(*path);
		AUTO_FREE char *folder = path_directory(*path);
		if (file_is_directory(*path))
			read_folder(&reader, *path, 0);
		else if (str_equal(name, "run.json") || str_equal(name, "results.jsonl"))
			read_folder(&reader, folder, 0);
		else
			pairs_set(&history->skipped, *path, "it is not a run's folder");
	}
	figure_reader_free(&reader.figures);
	intern_free(&reader.seen);
	if (history->runs.count)
		put_in_order(history, request->repository);
	return true;
}
