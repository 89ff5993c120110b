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
#include "core/process/tool.h"
#include "core/record/stored_run.h"
#include "core/run/run_info.h"
#include "lib/base/file.h"
#include "lib/base/intern.h"

/* Is there while the work is unfinished, and holds a digest of what was asked. */
#define UNFINISHED "unfinished"
#define KEPT "builds"

/* A workload whose setup has run in a tree. */
struct set_up {
	char *kept;
	struct launch launch; /* has the cleanup that is still due, if any */
	int64_t timeout_ns;
};

struct build {
	struct worktree tree;
	struct set_up *items;
	size_t count;
};

static char *digest_of(const struct catalog *catalog, const char *stem)
{
	AUTO_TEXT struct text all = { 0 };
	struct run_host *host = run_info_host();
	text_addf(&all, "%s\n%s\n%s\n", PACKAGE_VERSION, stem,
		  host->hostname ? host->hostname : "");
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

static bool remove_kept(const struct builds *builds, struct error *error)
{
	AUTO_FREE char *kept = path_join(builds->directory, KEPT);
	return tree_remove(kept, error);
}

enum store_outcome builds_open(struct builds *builds, const char *output, const char *stem,
			       struct error *error)
{
	AUTO_FREE char *digest = digest_of(builds->catalog, stem);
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
	return remove_kept(builds, error) ? STORE_OK : STORE_FAILED;
}

static struct build *find_build(const struct builds *builds, const char *commit)
{
	EACH(build, builds->trees)
		if (str_equal(build->tree.commit, commit))
			return build;
	return NULL;
}

static bool check_out(struct builds *builds, const char *commit, struct error *error)
{
	if (find_build(builds, commit))
		return true;
	if (builds->on_build)
		builds->on_build(commit);
	struct worktree *tree = &ARRAY_ADD(builds->trees.items, builds->trees.count)->tree;
	return (worktree_plan(tree, builds->catalog->directory, commit, error) &&
		worktree_check_out(tree, error) &&
		against_take_working_files(tree, builds->catalog, error)) ||
	       error_set(error, "cannot check out %.12s: %s", commit, error->message);
}

static bool leaves_processes(const struct record *record)
{
	EACH(caveat, record->caveats)
		if (str_equal(caveat->kind, "processes_left_behind") &&
		    str_starts(caveat->message, "Hooks"))
			return true;
	return false;
}

static void clean_up(struct builds *builds, struct set_up *set_up)
{
	AUTO_FREE char *script = STEAL(set_up->launch.cleanup);
	if (!script || !file_is_directory(set_up->launch.cwd))
		return;
	AUTO_STRLIST struct strlist argv = { 0 };
	strlist_add(&argv, "timeout");
	strlist_add_owned(&argv, xasprintf("%.3f", (double)set_up->timeout_ns / 1e9));
	strlist_add(&argv, "env");
	EACH(variable, set_up->launch.env)
		strlist_add_owned(&argv, xasprintf("%s=%s", variable->name, variable->value));
	strlist_add_all(&argv, (const char *const[]){ "/bin/sh", "-c", script, NULL });
	AUTO_ERROR struct error error = { 0 };
	free(tool_output(strlist_words(&argv), set_up->launch.cwd, &error));
	if (error.message)
		error_format(&builds->untidy, "a `cleanup` failed: %s", error.message);
}

/* What a run needs to know of one of its two commits. */
struct side_plan {
	struct variant variant;
	struct workload_spec spec;
	char *name, *kept;
};

static void side_plan_free(struct side_plan *side)
{
	free(side->name);
	free(side->kept);
}

static bool plan_side(struct builds *builds, const struct builds_request *request, size_t number,
		      struct side_plan *side, struct error *error)
{
	const char *commit = request->commits[number];
	const struct workload *workload = request->workload;
	if (!check_out(builds, commit, error))
		return false;
	struct build *build = find_build(builds, commit);
	AUTO_FREE char *top = path_absolute(builds->directory);
	*side = (struct side_plan){ *workload->variant, request->spec, xstrndup(commit, SHORT_HASH),
				    xasprintf("%s/" KEPT "/%.*s-%zu", top, SHORT_HASH, commit,
					      workload->group) };
	side->variant.name = side->name;
	side->variant.directory = build->tree.folder;
	side->variant.kept = side->kept;
	struct workload_spec *spec = &side->spec;
	spec->budgets = (struct metric_rules){ 0 };
	spec->perturbation = 0;
	AUTO_FREE char *scratch = path_join(side->kept, "scratch");
	struct set_up *set_up = NULL;
	EACH(known, *build)
		set_up = str_equal(known->kept, side->kept) ? known : set_up;
	if (set_up && strlist_contains(&builds->hooked, spec->name)) {
		/* A process does not outlive its run, so each run needs both hooks. */
		clean_up(builds, set_up);
		return tree_remove(scratch, error);
	}
	if (set_up) {
		spec->setup = NULL;
	} else {
		set_up = ARRAY_ADD(build->items, build->count);
		set_up->kept = xstrdup(side->kept);
		set_up->timeout_ns =
			spec->hook_timeout_ns ? spec->hook_timeout_ns : spec->timeout_ns;
		workload_launch(&(struct workload){ 0, 0, spec, &side->variant, workload->params },
				scratch, &set_up->launch);
	}
	spec->cleanup = NULL;
	return directory_make(side->kept, error);
}

static bool run_pair(struct builds *builds, const struct builds_request *request,
		     const char *directory, struct error *error)
{
	CLEANUP(side_plan_free) struct side_plan before = { 0 }, after = { 0 };
	if (!tree_remove(directory, error) || !plan_side(builds, request, 0, &before, error) ||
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

static void remove_build(struct builds *builds, struct build *build)
{
	AUTO_ERROR struct error error = { 0 };
	EACH(set_up, *build) {
		clean_up(builds, set_up);
		tree_remove(set_up->kept, &error);
		free(set_up->kept);
		launch_free(&set_up->launch);
	}
	free(build->items);
	if (!worktree_remove(&build->tree, &error) || error.message)
		error_format(
			&builds->untidy,
			"a temporary build is left: %s. Delete it, and run `git worktree prune`",
			error.message);
	*build = (struct build){ 0 };
}

void builds_drop(struct builds *builds, const char *commit)
{
	struct build *build = find_build(builds, commit);
	if (build)
		remove_build(builds, build);
}

bool builds_finish(const struct builds *builds, struct error *error)
{
	AUTO_FREE char *marker = path_join(builds->directory, UNFINISHED);
	return tree_remove(marker, error);
}

bool builds_close(struct builds *builds, struct error *error)
{
	EACH(build, builds->trees)
		remove_build(builds, build);
	if (builds->directory) {
		remove_kept(builds, NULL);
		close(builds->lock);
	}
	free(builds->trees.items);
	free(builds->directory);
	strlist_free(&builds->commits);
	strlist_free(&builds->hooked);
	error->message = STEAL(builds->untidy.message);
	return !error->message;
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
