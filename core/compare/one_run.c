#include "core/compare/one_run.h"

#include "core/compare/stopping.h"
#include "core/record/stored_run.h"
#include "lib/base/file.h"

struct judge {
	struct stored_run run;
	const struct strlist *gate;
	struct comparison comparison;
	struct record_list variants; /* of the workload that is being read */
};

static void judge_free(struct judge *judge)
{
	stored_run_close(&judge->run);
	comparison_free(&judge->comparison);
	record_list_free(&judge->variants);
}

static double error_rate_of(const struct record *record)
{
	double rate = record->acquisition.error_rate;
	return rate > 0 && rate < VERDICT_ERROR_RATE ? rate : VERDICT_ERROR_RATE;
}

static bool are_variants(const struct record *a, const struct record *b)
{
	if (!a->variant || !b->variant || !str_equal(a->name, b->name) ||
	    a->params.count != b->params.count)
		return false;
	EACH(param, a->params)
		if (!str_equal(param->value, pairs_get(&b->params, param->name)))
			return false;
	return true;
}

static void count_failures(const struct record *record, struct run_outcome *outcome)
{
	outcome->failed_records += record->status != RECORD_OK;
	EACH(capture, record->captures)
		outcome->unusable_captures += !capture_is_usable(capture);
}

static void compare_variants(struct judge *judge)
{
	struct record *const *records = judge->variants.items;
	AUTO_PAIRINGS struct pairings pairings = { 0 };
	for (size_t i = 1; i < judge->variants.count; i++) {
		struct pairing *pairing = ARRAY_ADD(pairings.items, pairings.count);
		*pairing = pairing_of_variants(records[0], records[i], judge->run.directory);
		pairing->cpu_count = judge->run.run_info.host.cpu_count;
		if (judge->gate)
			pairing->gate = judge->gate;
	}
	comparison_add(&judge->comparison, pairings.items, pairings.count,
		       error_rate_of(records[0]));
}

static void judge_workload(struct judge *judge, struct run_outcome *outcome)
{
	struct record_list *variants = &judge->variants;
	bool is_new =
		variants->count == 2 && stored_run_lacks_workload(&judge->run, variants->items[0]);
	for (size_t i = is_new; i < variants->count; i++)
		count_failures(variants->items[i], outcome);
	if (is_new) {
		const struct record *record = variants->items[0];
		AUTO_FREE char *label = label_format(record->name, &record->params, NULL);
		comparison_add_caveat(&judge->comparison, label, "only_in_candidate",
				      "It is new in the catalog, and the other revision cannot run "
				      "it, so it is not compared. If that revision lacks only the "
				      "benchmark's files, name them in `from_working_tree`.");
	} else if (variants->count > 1) {
		compare_variants(judge);
	}
	record_list_free(variants);
}

static bool judge_records(struct judge *judge, const char *draft, struct run_outcome *outcome,
			  struct error *error)
{
	struct record_list *variants = &judge->variants;
	FILE **out = &judge->comparison.writer.out;
	for (struct record *record; (record = stored_run_next_record(&judge->run, error));) {
		bool joins = variants->count && are_variants(variants->items[0], record);
		if (!joins)
			judge_workload(judge, outcome);
		*ARRAY_ADD(variants->items, variants->count) = record;
		if (!*out && (joins || record->budgets.count) && !(*out = fopen(draft, "we")))
			return error_errno(error, "cannot write %s", draft);
		comparison_add_budgets(&judge->comparison, record);
	}
	judge_workload(judge, outcome);
	comparison_finish(&judge->comparison, outcome);
	return !error->message;
}

bool one_run_judge(const char *directory, const struct strlist *gate, struct run_outcome *outcome,
		   struct error *error)
{
	CLEANUP(judge_free) struct judge judge = { .gate = gate };
	if (!stored_run_open(&judge.run, directory, error))
		return false;
	AUTO_FREE char *path = path_join(judge.run.directory, COMPARISON_FILE);
	AUTO_FREE char *draft = xasprintf("%s.tmp", path);
	bool judged = judge_records(&judge, draft, outcome, error);
	FILE *out = judge.comparison.writer.out;
	if (!out)
		return judged && tree_remove(path, error); /* from before a resume */
	if (file_close(out, path, judged ? error : NULL) && judged &&
	    (rename(draft, path) == 0 || error_errno(error, "cannot write %s", path)))
		return true;
	unlink(draft);
	return false;
}
