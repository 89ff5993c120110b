#include "core/against/builds.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>

#include "core/against/against.h"
#include "core/compare/one_run.h"
#include "core/process/interrupt.h"
#include "core/record/stored_run.h"
#include "core/run/run_info.h"
#include "lib/base/file.h"
#include "lib/base/intern.h"

/* Is there while the work is unfinished, and holds a digest of what was asked. */
#define UNFINISHED "unfinished"

/* A path that cannot be read is left out here, and refused at the first checkout. */
static uint64_t checksum_working_files(const struct catalog *catalog)
{
	AUTO_STRLIST struct strlist seen = { 0 };
	AUTO_TEXT struct text all = { 0 };
	for (size_t i = 0; i < catalog->spec_count; i++) {
		EACH(path, catalog->specs[i].from_working_tree) {
			uint32_t checksum;
			if (strlist_contains(&seen, *path))
				continue;
			strlist_add(&seen, *path);
			if (working_files_checksum(catalog->directory, *path, &checksum))
				text_add_bytes(&all, &checksum, sizeof checksum);
		}
	}
	return intern_hash(text_string(&all), all.length);
}

static char *digest_of(const struct builds *builds, const char *stem)
{
	const struct catalog *catalog = builds->catalog;
	AUTO_TEXT struct text all = { 0 };
	struct run_host *host = run_info_host();
	text_addf(&all, "%s\n%s\n%s\n%" PRIx64, PACKAGE_VERSION, stem,
		  host->hostname ? host->hostname : "", builds->working_files);
	run_host_free(host);
	for (size_t i = 0; i < catalog->workload_count; i++) {
		AUTO_PLANNED struct planned_workload planned = { 0 };
		workload_plan(&catalog->workloads[i], &planned);
		text_add(&all, planned.line);
	}
	return xasprintf("%016" PRIx64 "\n", intern_hash(all.data, all.length));
}

static bool can_resume(const char *directory, const char *digest)
{
	AUTO_FREE char *path = path_join(directory, UNFINISHED);
	AUTO_TEXT struct text stored = { 0 };
	return file_read(path, 64, &stored, NULL) && str_equal(text_string(&stored), digest);
}

static bool is_free(const char *directory)
{
	DIR *folder = opendir(directory);
	if (!folder)
		return errno == ENOENT;
	size_t entries = 0;
	while (entries <= 2 && readdir(folder))
		entries++;
	closedir(folder);
	return entries <= 2;
}

static char *choose_folder(const char *stem, const char *digest)
{
	for (int number = 1;; number++) {
		AUTO_FREE char *path = number == 1
					       ? xasprintf(DEFAULT_PARENT "/%s", stem)
					       : xasprintf(DEFAULT_PARENT "/%s-%d", stem, number);
		if (!file_exists(path) || can_resume(path, digest))
			return STEAL(path);
	}
}

enum store_outcome builds_open(struct builds *builds, const char *output, const char *stem,
			       struct error *error)
{
	builds->working_files = checksum_working_files(builds->catalog);
	AUTO_FREE char *digest = digest_of(builds, stem);
	if (!output && !store_make_default_parent(error))
		return STORE_FAILED;
	AUTO_FREE char *directory = output ? xstrdup(output) : choose_folder(stem, digest);
	builds->resumed = can_resume(directory, digest);
	if (!*directory || (!builds->resumed && !is_free(directory))) {
		error_format(error,
			     "'%s' is neither a new or empty folder, nor one in which this very "
			     "command was interrupted; choose another",
			     directory);
		return STORE_REFUSED;
	}
	AUTO_FREE char *marker = path_join(directory, UNFINISHED);
	if (!directory_make(directory, error) ||
	    (!builds->resumed && !file_write(marker, digest, strlen(digest), error)))
		return STORE_FAILED;
	builds->lock = open(marker, O_RDWR | O_CLOEXEC);
	if (builds->lock < 0 || flock(builds->lock, LOCK_EX | LOCK_NB) != 0) {
		error_format_errno(error, "%s is in use by another profrun", directory);
		cleanup_close(&builds->lock);
		return STORE_REFUSED;
	}
	builds->directory = STEAL(directory);
	AUTO_FREE char *kept = path_join(builds->directory, "builds");
	commit_trees_open(&builds->trees, builds->catalog, kept);
	return STORE_OK;
}

static bool check_out(struct builds *builds, struct commit_tree *tree, const char *commit,
		      struct error *error)
{
	/* Another benchmark in this one tree would pass for the commit's doing. */
	if (checksum_working_files(builds->catalog) != builds->working_files)
		return error_set(error,
				 "the files of `from_working_tree` have changed. Put them back "
				 "and give the same command to go on, or give it now to start "
				 "again with the new ones");
	if (!worktree_plan(&tree->worktree, builds->catalog->directory, commit, error))
		return false;
	if (!worktree_check_out(&tree->worktree, error)) {
		builds->unavailable = interrupt_pending() ? NULL : commit;
		return false;
	}
	return !interrupt_pending() &&
	       against_take_working_files(&tree->worktree, builds->catalog, error) &&
	       commit_trees_note(&builds->trees, tree, error);
}

static bool ensure_tree(struct builds *builds, const char *commit, struct error *error)
{
	if (commit_trees_find(&builds->trees, commit))
		return true;
	if (builds->on_build)
		builds->on_build(commit);
	struct commit_tree *tree = commit_trees_add(&builds->trees);
	if (check_out(builds, tree, commit, error))
		return true;
	commit_trees_remove(&builds->trees, tree);
	return error->message &&
	       error_set(error, "cannot check out %.*s: %s", SHORT_HASH, commit, error->message);
}

static bool leaves_processes(const struct record *record)
{
	EACH(caveat, record->caveats)
		if (str_equal(caveat->kind, "processes_left_behind") &&
		    str_starts(caveat->message, "Hooks"))
			return true;
	return false;
}

/* What a run needs to know of one of its two commits. */
struct side_plan {
	struct variant variant;
	struct workload_spec spec;
	char name[SHORT_HASH + 1];
};

static bool plan_side(struct builds *builds, const struct builds_request *request, size_t number,
		      struct side_plan *side, struct error *error)
{
	const struct workload *workload = request->workload;
	struct commit_tree *tree = commit_trees_find(&builds->trees, request->commits[number]);
	struct set_up *set_up = set_up_find(tree, workload);
	bool is_new = !set_up;
	if (is_new)
		set_up = set_up_add(&builds->trees, tree, workload);
	*side = (struct side_plan){ *workload->variant, request->spec };
	memcpy(side->name, request->commits[number], SHORT_HASH);
	side->variant.name = side->name;
	side->variant.directory = tree->worktree.folder;
	side->variant.kept = set_up->kept;
	struct workload_spec *spec = &side->spec;
	spec->budgets = (struct metric_rules){ 0 };
	spec->perturbation = 0;
	if (!is_new && strlist_contains(&builds->hooked, spec->name)) {
		/* A process does not outlive its run, so each run needs both hooks. */
		AUTO_FREE char *scratch = path_join(set_up->kept, "scratch");
		set_up_clean(&builds->trees, set_up);
		return tree_remove(scratch, error);
	}
	spec->cleanup = NULL;
	if (is_new)
		return tree_remove(set_up->kept, error) && directory_make(set_up->kept, error);
	spec->setup = NULL;
	return true;
}

static bool run_pair(struct builds *builds, const struct builds_request *request,
		     const char *directory, struct error *error)
{
	struct side_plan before, after;
	if (!ensure_tree(builds, request->commits[0], error) ||
	    !ensure_tree(builds, request->commits[1], error) || !tree_remove(directory, error) ||
	    !plan_side(builds, request, 0, &before, error) ||
	    !plan_side(builds, request, 1, &after, error))
		return false;
	struct variant variants[] = { before.variant, after.variant };
	struct workload_spec specs[] = { before.spec, after.spec };
	struct workload workloads[2];
	for (size_t i = 0; i < 2; i++)
		workloads[i] = (struct workload){ i, 0, &specs[i], &variants[i],
						  request->workload->params };
	struct catalog catalog = { .path = builds->catalog->path,
				   .directory = after.variant.directory,
				   .workloads = workloads,
				   .workload_count = 2,
				   .specs = specs,
				   .spec_count = 2,
				   .variants = variants,
				   .variant_count = 2 };
	struct run_against against = { before.name, (char *)request->commits[0] };
	struct run_request run = { .catalog = &catalog,
				   .output = directory,
				   .jobs = 1,
				   .info.against = &against,
				   .events = builds->events };
	AUTO_RUN_RESULT struct run_result result = { 0 };
	AUTO_RUN_OUTCOME struct run_outcome outcome = { 0 };
	return run_execute(&run, &result, error) == STORE_OK &&
	       result.status == RUN_STATUS_COMPLETE &&
	       one_run_judge(directory, NULL, &outcome, error);
}

static void keep_row(const struct comparison_row *row, void *context)
{
	struct commit_comparison *comparison = context;
	*ARRAY_ADD(comparison->items, comparison->count) = comparison_row_copy(row);
}

static bool read_comparison(const char *directory, struct commit_comparison *comparison,
			    struct error *error)
{
	AUTO_FREE char *path = path_join(directory, COMPARISON_FILE);
	AUTO_FREE char *results = path_join(directory, "results.jsonl");
	comparison->directory = xstrdup(directory);
	if (comparison_read(path, keep_row, comparison, &comparison->ending, error) &&
	    stored_records_load(results, &comparison->records, error) &&
	    (comparison->records.count == 2 || error_set(error, "%s: it is not whole", results)))
		return true;
	commit_comparison_free(comparison);
	return false;
}

bool builds_compare(struct builds *builds, const struct builds_request *request,
		    struct commit_comparison *comparison, struct error *error)
{
	AUTO_FREE char *directory =
		xasprintf("%s/%04zu-%.*s-%.*s", builds->directory, ++builds->comparison_count,
			  SHORT_HASH, request->commits[0], SHORT_HASH, request->commits[1]);
	for (size_t i = 0; i < 2; i++)
		if (!strlist_contains(&builds->commits, request->commits[i]))
			strlist_add(&builds->commits, request->commits[i]);
	builds->unavailable = NULL;
	AUTO_ERROR struct error not_stored = { 0 };
	if (interrupt_pending() || (!read_comparison(directory, comparison, &not_stored) &&
				    !(run_pair(builds, request, directory, error) &&
				      read_comparison(directory, comparison, error))))
		return error->message ? false : error_set(error, "interrupted");
	EACH(record, comparison->records)
		if (leaves_processes(*record) &&
		    !strlist_contains(&builds->hooked, (*record)->name))
			strlist_add(&builds->hooked, (*record)->name);
	return true;
}

void builds_drop(struct builds *builds, const char *commit)
{
	struct commit_tree *tree = commit_trees_find(&builds->trees, commit);
	if (tree)
		commit_trees_remove(&builds->trees, tree);
}

bool builds_finish(const struct builds *builds, struct error *error)
{
	AUTO_FREE char *marker = path_join(builds->directory, UNFINISHED);
	return tree_remove(marker, error);
}

size_t builds_close(struct builds *builds, struct error *error)
{
	size_t left = commit_trees_close(&builds->trees, interrupt_pending());
	if (builds->directory)
		close(builds->lock);
	free(builds->directory);
	strlist_free(&builds->commits);
	strlist_free(&builds->hooked);
	error->message = STEAL(builds->trees.untidy.message);
	return left;
}

static void add_new_kind(struct caveat_list *list, const char *kind, const char *message)
{
	if (!caveat_find(list, kind))
		caveat_add(list, kind, "%s", message);
}

void commit_comparison_caveats(const struct commit_comparison *comparison,
			       const struct comparison_row *row, struct caveat_list *list)
{
	const struct comparison_ending *ending = &comparison->ending;
	EACH(caveat, row->caveats)
		add_new_kind(list, caveat->kind, caveat->message);
	for (size_t i = 0; i < ending->caveat_count; i++)
		add_new_kind(list, ending->caveats[i].kind, ending->caveats[i].message);
	EACH(caveat, comparison->records.items[1]->caveats)
		add_new_kind(list, caveat->kind, caveat->message);
}

void commit_comparison_free(struct commit_comparison *comparison)
{
	EACH(row, *comparison)
		comparison_row_free(row);
	free(comparison->items);
	free(comparison->directory);
	record_list_free(&comparison->records);
	comparison_ending_free(&comparison->ending);
	*comparison = (struct commit_comparison){ 0 };
}
