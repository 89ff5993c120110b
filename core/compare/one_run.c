#include "core/compare/one_run.h"

#include "lib/base/file.h"

static double error_rate_of(const json_object *record)
{
	double rate = json_get_number(json_get(record, "acquisition"), "error_rate");
	return rate > 0 && rate < VERDICT_ERROR_RATE ? rate : VERDICT_ERROR_RATE;
}

static bool are_variants(const json_object *a, const json_object *b)
{
	return json_get(a, "variant") && json_get(b, "variant") &&
	       json_object_equal(json_get(a, "name"), json_get(b, "name")) &&
	       json_object_equal(json_get(a, "params"), json_get(b, "params"));
}

/* Empties the list of one workload's records. */
static void judge_variants(struct comparison *comparison, json_object *records,
			   const char *directory)
{
	size_t count = json_length(records);
	if (count > 1) {
		json_object *baseline = json_at(records, 0);
		AUTO_FREE struct pairing *pairings = xcalloc(count - 1, sizeof *pairings);
		for (size_t i = 1; i < count; i++)
			pairings[i - 1] =
				pairing_of_variants(baseline, json_at(records, i), directory);
		comparison_add(comparison, pairings, count - 1, error_rate_of(baseline));
		for (size_t i = 1; i < count; i++)
			pairing_free(&pairings[i - 1]);
	}
	if (count)
		json_object_array_del_idx(records, 0, count);
}

static bool judge_records(struct stored_run *run, struct comparison *comparison, const char *draft,
			  struct run_outcome *outcome, struct error *error)
{
	AUTO_JSON json_object *variants = json_object_new_array();
	for (json_object *record; (record = stored_run_next(run, error));) {
		bool joins = are_variants(json_at(variants, 0), record);
		if (!joins)
			judge_variants(comparison, variants, run->directory);
		json_push(variants, record);
		if (!comparison->out && (joins || json_length(json_get(record, "budgets"))) &&
		    !(comparison->out = fopen(draft, "we")))
			return error_errno(error, "cannot write %s", draft);
		comparison_add_budgets(comparison, record);
		outcome->failed_records += !record_is_ok(record);
		JSON_EACH(capture, json_get(record, "captures"))
			outcome->unusable_captures += !record_capture_is_usable(capture);
	}
	judge_variants(comparison, variants, run->directory);
	comparison_finish(comparison);
	outcome->totals = comparison->totals;
	return !error->message;
}

bool one_run_judge(struct stored_run *run, struct run_outcome *outcome, struct error *error)
{
	AUTO_FREE char *path = path_join(run->directory, "comparison.json");
	AUTO_FREE char *draft = xasprintf("%s.tmp", path);
	AUTO_COMPARISON struct comparison comparison = { 0 };
	bool judged = judge_records(run, &comparison, draft, outcome, error);
	if (!comparison.out)
		return judged && tree_remove(path, error); /* from before a resume */
	if (file_close(comparison.out, path, judged ? error : NULL) && judged &&
	    (rename(draft, path) == 0 || error_errno(error, "cannot write %s", path)))
		return true;
	unlink(draft);
	return false;
}
