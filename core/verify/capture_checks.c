/* What the lane makes of a capture: whole, a second time, in an awkward folder, and damaged. */
#include <dirent.h>
#include <sys/stat.h>

#include "core/process/interrupt.h"
#include "core/record/stored_run.h"
#include "core/verify/verifier.h"
#include "lib/base/file.h"

/* A shell, LD_PRELOAD, printf and lists of options each take some of these for their own. */
#define AWKWARD_ROOT "a b'c\"$d%p:e,\xc3\xa9"

enum damage { INTACT, CUT, EMPTY, MISSING };
enum { FILE_LIMIT = 1 << 30, AWKWARD_EXECUTIONS = 10 };

/* The first capture, from which the damaged ones are made. */
struct original {
	char *files; /* a copy from before summarize; or the sample */
	struct lane_use_case use;
	struct record_capture *capture;
	struct lane_summary *summary;
};

static void original_free(struct original *original)
{
	free(original->files);
	use_case_free(&original->use);
	record_capture_free(original->capture);
	lane_summary_free(original->summary);
}

/* A link to a folder is neither, since it may lead in a circle. */
static bool is_folder_or_file(const char *path)
{
	struct stat status;
	return (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) ||
	       (stat(path, &status) == 0 && S_ISREG(status.st_mode));
}

/* A copy, never a link, so that nothing done to it can reach the sample. */
static bool copy_damaged(const char *from, const char *to, enum damage damage, struct error *error)
{
	DIR *folder = opendir(from);
	if (!folder) {
		AUTO_TEXT struct text content = { 0 };
		if (damage == MISSING ||
		    (damage != EMPTY && !file_read(from, FILE_LIMIT, &content, error)))
			return damage == MISSING;
		return file_write(to, text_string(&content),
				  damage == CUT ? content.length / 2 : content.length, error);
	}
	bool ok = directory_make(to, error);
	for (const struct dirent *entry; ok && (entry = readdir(folder));) {
		AUTO_FREE char *source = path_join(from, entry->d_name);
		AUTO_FREE char *target = path_join(to, entry->d_name);
		if (!str_equal(entry->d_name, ".") && !str_equal(entry->d_name, "..") &&
		    is_folder_or_file(source))
			ok = copy_damaged(source, target, damage, error);
	}
	closedir(folder);
	return ok;
}

static bool is_offline(const struct verifier *verifier)
{
	return verifier->what->sample || verifier->what->lane->offline_only;
}

/* Puts a copy of the sample where an offline use will find it, and gives its path. */
static char *place_sample(const struct verifier *verifier, const struct original *original,
			  const char *root, enum damage damage, struct error *error)
{
	char *path = xasprintf("%s/%s.sample", verifier->folder, root ? root : "capture");
	tree_remove(path, NULL);
	copy_damaged(original->files, path, damage, error);
	return path;
}

static bool is_usable(const struct record_capture *capture)
{
	return capture->state == CAPTURE_SUMMARY_WRITTEN;
}

static char *describe_metrics(const struct record_capture *capture)
{
	struct text text = { 0 };
	text_add(&text, "{");
	EACH(metric, capture->metrics)
		text_addf(&text, "%s\"%s\":%.15g", text.length > 1 ? "," : "", metric->name,
			  metric->value);
	text_add(&text, "}");
	return text_take(&text);
}

static bool make_original(const struct verifier *verifier, struct original *original,
			  struct error *error)
{
	struct lane_use_case *use = &original->use;
	const char *sample = verifier->what->sample;
	AUTO_FREE char *input = NULL;
	original->files = path_join(verifier->folder, "original");
	if (is_offline(verifier)) {
		if (!copy_damaged(sample ? sample : "/dev/null", original->files, INTACT, error))
			return false;
		input = place_sample(verifier, original, NULL, INTACT, error);
	}
	*use = (struct lane_use_case){ verifier->what->argv, .input = input };
	if (use_case_begin(verifier, use)) {
		use_case_execute(use);
		use_case_report(use, &use->execution);
		copy_damaged(use->directory, original->files, INTACT, error);
	}
	original->capture = error->message ? NULL : capture_result(use->capture, error);
	if (!original->capture)
		return false;
	original->summary = stored_lane_summary(verifier->folder, original->capture, error);
	return original->summary != NULL;
}

static void judge_original(struct verifier *verifier, const struct original *original)
{
	AUTO_FREE char *metrics = describe_metrics(original->capture);
	const char *reason = use_case_reason(&original->use);
	if (is_usable(original->capture))
		verifier_conclude(verifier, "whole capture", CHECK_OK, "%.200s", metrics);
	else
		verifier_conclude(verifier, "whole capture",
				  capture_is_faulty(original->use.capture) ? CHECK_FAILED
									   : CHECK_WARNING,
				  "%s%s Try it on your own with -- COMMAND or --sample PATH.",
				  reason, str_ends(reason, ".") ? "" : ".");
}

/* Whether a figure is gated counts, and not which flag says so: the core may turn one into the
 * other. */
static const char *mismatch(const struct summary_metric *metric, const struct lane_metric *declared)
{
	if (!declared)
		return "is not declared";
	if (!str_equal(metric->unit, declared->unit))
		return "has another unit than it declares";
	if (metric->better != better_direction(declared->better))
		return "has another direction than it declares";
	if ((metric->exact || metric->gated) &&
	    !(declared->better & (PROFRUN_EXACT | PROFRUN_GATED)))
		return "is gated, and is not declared so";
	return NULL;
}

static void check_declarations(struct verifier *verifier, const struct lane_summary *summary)
{
	const struct lane *lane = verifier->what->lane;
	if (!lane->declares_metrics) {
		verifier_conclude(verifier, "metrics", CHECK_WARNING,
				  "it declares none, so a mistyped gate is found only after a run; "
				  "set .metrics");
		return;
	}
	size_t before = verifier->checks->count;
	EACH(metric, summary->metrics) {
		const char *fault = mismatch(metric, lane_find_metric(lane, metric->name));
		if (fault)
			verifier_conclude(verifier, "metrics",
					  is_offline(verifier) ? CHECK_WARNING : CHECK_FAILED,
					  "'%s' %s; correct .metrics", metric->name, fault);
	}
	if (verifier->checks->count == before)
		verifier_conclude(verifier, "metrics", CHECK_OK, "%zu given, all as declared",
				  summary->metrics.count);
}

/* Runs the workload again, or analyses the sample again. */
static struct record_capture *repeat(const struct verifier *verifier,
				     const struct original *original, const char *root,
				     struct error *error)
{
	AUTO_FREE char *input =
		is_offline(verifier) ? place_sample(verifier, original, root, INTACT, error) : NULL;
	AUTO_USE_CASE struct lane_use_case use = { verifier->what->argv, root, input };
	if (use_case_begin(verifier, &use)) {
		use_case_execute(&use);
		use_case_report(&use, &use.execution);
	}
	return error->message ? NULL : capture_result(use.capture, error);
}

static void check_exact(struct verifier *verifier, const struct original *original,
			struct error *error)
{
	size_t exact = 0;
	EACH(metric, original->summary->metrics)
		exact += metric->exact;
	if (!exact)
		return;
	AUTO_RECORD_CAPTURE struct record_capture *again = repeat(verifier, original, NULL, error);
	if (!again)
		return;
	EACH(metric, original->summary->metrics) {
		double value = number_map_get(&again->metrics, metric->name);
		if (metric->exact && value != metric->value) {
			verifier_conclude(
				verifier, "exact counts", CHECK_FAILED,
				"'%s' was %.15g and then %.15g; give PROFRUN_GATED in place of "
				"PROFRUN_EXACT where a count may vary",
				metric->name, metric->value, value);
			return;
		}
	}
	verifier_conclude(verifier, "exact counts", CHECK_OK, "%zu, the same a second time", exact);
}

static void check_awkward_path(struct verifier *verifier, const struct original *original,
			       struct error *error)
{
	AUTO_RECORD_CAPTURE struct record_capture *capture =
		repeat(verifier, original, AWKWARD_ROOT, error);
	/* A sampler may by chance get nothing from a short program, but a path fails every time. */
	for (int done = 1; done < AWKWARD_EXECUTIONS && capture &&
			   capture->state == CAPTURE_EVIDENCE_INVALID && !interrupt_pending();
	     done++) {
		record_capture_free(capture);
		capture = repeat(verifier, original, AWKWARD_ROOT, error);
	}
	const struct record_caveat *reason = capture ? record_capture_reason(capture) : NULL;
	if (capture && is_usable(capture))
		verifier_conclude(verifier, "awkward path", CHECK_OK, "it works in the folder %s",
				  AWKWARD_ROOT);
	else if (capture)
		verifier_conclude(verifier, "awkward path", CHECK_FAILED,
				  "it fails in the folder %s, so a path is split or expanded: %s",
				  AWKWARD_ROOT, reason ? reason->message : "it gave no reason");
}

static bool have_same_metrics(const struct record_capture *a, const struct record_capture *b)
{
	EACH(metric, a->metrics)
		if (number_map_get(&b->metrics, metric->name) != metric->value)
			return false;
	return a->metrics.count == b->metrics.count;
}

static void check_damage(struct verifier *verifier, const struct original *original,
			 enum damage damage, struct error *error)
{
	static const char *const names[] = { NULL, "cut capture", "empty capture",
					     "missing capture" };
	AUTO_FREE char *input =
		is_offline(verifier) ? place_sample(verifier, original, NULL, damage, error) : NULL;
	AUTO_USE_CASE struct lane_use_case use = { verifier->what->argv, .input = input };
	if (use_case_begin(verifier, &use)) {
		tree_remove(use.directory, NULL);
		copy_damaged(original->files, use.directory, damage, error);
		use_case_report(&use, &original->use.execution);
	}
	AUTO_RECORD_CAPTURE struct record_capture *capture =
		error->message ? NULL : capture_result(use.capture, error);
	if (!capture)
		return;
	const struct record_caveat *reason = record_capture_reason(capture);
	bool warned = capture->caveats.count > original->capture->caveats.count;
	AUTO_FREE char *metrics = describe_metrics(capture);
	if (capture_is_faulty(use.capture))
		verifier_conclude(verifier, names[damage], CHECK_FAILED, "%s",
				  use_case_reason(&use));
	else if (!is_usable(capture) || (damage == CUT && warned))
		verifier_conclude(verifier, names[damage], CHECK_OK, "%s, %s",
				  record_capture_state_name(capture),
				  reason ? reason->kind : "no caveat");
	else if (is_usable(original->capture) && have_same_metrics(capture, original->capture))
		verifier_conclude(verifier, names[damage], damage == CUT ? CHECK_OK : CHECK_WARNING,
				  "the figures are the same as from a whole one");
	else
		verifier_conclude(verifier, names[damage], CHECK_FAILED,
				  "it gave %.200s as good figures; record a caveat and return "
				  "PROFRUN_TOOL_FAILED",
				  metrics);
}

bool check_captures(struct verifier *verifier, struct error *error)
{
	CLEANUP(original_free) struct original original = { 0 };
	if (!make_original(verifier, &original, error))
		return false;
	judge_original(verifier, &original);
	if (is_usable(original.capture)) {
		check_declarations(verifier, original.summary);
		check_exact(verifier, &original, error);
		check_awkward_path(verifier, &original, error);
	}
	if (!file_exists(original.files)) {
		verifier_conclude(verifier, "damaged captures", CHECK_SKIPPED,
				  "there is none to damage; give --sample PATH");
		return true;
	}
	for (enum damage damage = CUT; damage <= MISSING && !error->message && !interrupt_pending();
	     damage++)
		check_damage(verifier, &original, damage, error);
	return !error->message;
}
