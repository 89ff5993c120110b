#include "core/compare/comparison.h"

#include <math.h>
#include <uthash.h>

#include "core/compare/caveats.h"
#include "core/compare/changes.h"
#include "core/compare/layouts.h"
#include "core/compare/unevaluated.h"
#include "lib/base/text.h"

enum { NAMED_LIMIT = 5, CAVEAT_LIMIT = 1000 };

/* Where the caveat of a kind and message is in the ending. */
struct caveat_place {
	char *key;
	size_t index;
	UT_hash_handle hh;
};

void run_outcome_free(struct run_outcome *outcome)
{
	free(outcome->not_evaluated_message);
}

static struct comparison_caveat *find_caveat(struct comparison *comparison, const char *kind,
					     const char *message, bool may_add)
{
	struct comparison_ending *ending = &comparison->ending;
	AUTO_FREE char *key = xasprintf("%s %s", kind, message);
	struct caveat_place *place;
	HASH_FIND_STR(comparison->caveat_places, key, place);
	if (!place && may_add) {
		place = xmalloc(sizeof *place);
		*place = (struct caveat_place){ STEAL(key), ending->caveat_count };
		HASH_ADD_KEYPTR(hh, comparison->caveat_places, place->key, strlen(place->key),
				place);
		*ARRAY_ADD(ending->caveats, ending->caveat_count) =
			(struct comparison_caveat){ xstrdup(kind), xstrdup(message) };
	}
	return place ? &ending->caveats[place->index] : NULL;
}

void comparison_add_caveat(struct comparison *comparison, const char *workload, const char *kind,
			   const char *message)
{
	bool has_room = !workload || comparison->ending.caveat_count < CAVEAT_LIMIT;
	struct comparison_caveat *caveat = find_caveat(comparison, kind, message, has_room);
	if (!caveat)
		caveat = find_caveat(
			comparison, kind,
			"There are more caveats of this kind than are listed. The rows have all.",
			true);
	struct strlist *named = &caveat->workloads;
	if (!workload || (named->count && str_equal(workload, named->items[named->count - 1])))
		return;
	if (caveat->workload_count++ < NAMED_LIMIT)
		strlist_add(named, workload);
}

void comparison_add_unevaluated(struct comparison *comparison, const char *workload,
				const char *kind, const char *message)
{
	comparison_add_caveat(comparison, workload, kind, message);
	if (comparison->ending.totals.not_evaluated++ == 0)
		comparison->ending.not_evaluated_message = xasprintf("%s: %s", workload, message);
}

static void take_caveats(struct comparison *comparison, const char *workload,
			 const struct caveat_list *caveats)
{
	EACH(caveat, *caveats)
		comparison_add_caveat(comparison, workload, caveat->kind, caveat->message);
}

static struct workload_id id_of(const struct record *record, bool with_variant)
{
	struct workload_id id = { .name = xstrdup(record->name),
				  .variant = with_variant ? xstrdup(record->variant) : NULL };
	pairs_set_all(&id.params, &record->params);
	return id;
}

static double if_finite(double value)
{
	return isfinite(value) ? value : NAN;
}

/* Takes over the row's changes. */
static struct comparison_row stored_form(const struct pairing *pairing, struct verdict_row *row)
{
	struct changes changes = row->changes;
	row->changes = (struct changes){ 0 };
	return (struct comparison_row){
		.workload = id_of(pairing->candidate.record, !pairing->paired),
		.baseline = xstrdup(pairing->baseline.name),
		.candidate = xstrdup(pairing->candidate.name),
		.lane = xstrdup(row->lane),
		.benchmark = xstrdup(row->benchmark),
		.metric = xstrdup(row->metric),
		.unit = xstrdup(row->unit),
		.better = row->better,
		.gated = row->gated,
		.paired = row->paired,
		.exact = row->exact,
		.baseline_value = row->baseline_value,
		.candidate_value = row->candidate_value,
		.baseline_runs = row->baseline_runs,
		.candidate_runs = row->candidate_runs,
		.ratio = if_finite(row->ratio),
		.low = if_finite(row->low),
		.high = if_finite(row->high),
		.p = row->p,
		.threshold = row->threshold,
		.verdict = row->verdict,
		.reason = xstrdup(verdict_doubt_name(row->doubt)),
		.layouts = row->layouts,
		.changes = changes,
	};
}

static void report_row(struct comparison *comparison, const struct pairing *pairing,
		       struct verdict_row *row, const char *label, const struct caveat_list *shared)
{
	AUTO_COMPARISON_ROW struct comparison_row stored = stored_form(pairing, row);
	if (verdict_is_unevaluated(row)) {
		const struct record_caveat *why = unevaluated_row(pairing, row, &stored.caveats);
		comparison_add_unevaluated(comparison, label, why->kind, why->message);
	}
	size_t told = stored.caveats.count;
	caveats_of_row(pairing, row, &stored.caveats);
	layouts_add_caveat(pairing, row, &stored.caveats);
	for (size_t i = told; i < stored.caveats.count; i++)
		comparison_add_caveat(comparison, label, stored.caveats.items[i].kind,
				      stored.caveats.items[i].message);
	caveat_add_all(&stored.caveats, shared);

	comparison->has_unpaired_ratio |=
		row->follows_host && !isnan(row->ratio) && row->better != PROFRUN_NEUTRAL;
	comparison->ending.totals.verdicts[row->verdict] += row->gated;
	if (comparison->writer.out)
		comparison_write_row(&comparison->writer, &stored);
	if (comparison->on_row)
		comparison->on_row(&stored, comparison->context);
}

static void report_pairing(struct comparison *comparison, struct pairing *pairing,
			   struct verdict_rows all)
{
	const struct record *record = pairing->candidate.record;
	struct verdict_rows rows = pairing_own_rows(pairing, all);
	AUTO_FREE char *label = label_format(record->name, &record->params,
					     pairing->paired ? NULL : record->variant);
	CLEANUP(caveat_list_free) struct caveat_list shared = { 0 }, gaps = { 0 };
	caveats_of_pairing(pairing, &shared);
	changes_explain(pairing, rows, &shared);
	take_caveats(comparison, label, &shared);
	unevaluated_pairing(pairing, rows, &gaps);
	EACH(gap, gaps)
		comparison_add_unevaluated(comparison, label, gap->kind, gap->message);
	EACH(row, rows)
		report_row(comparison, pairing, row, label, &shared);
}

void comparison_add(struct comparison *comparison, struct pairing *pairings, size_t count,
		    double error_rate)
{
	AUTO_VERDICT_ROWS struct verdict_rows rows = { 0 };
	for (size_t i = 0; i < count; i++)
		pairing_add_all(&pairings[i], &rows);
	verdict_decide(&rows, error_rate);
	layouts_settle((struct pairings){ pairings, count }, rows, error_rate);
	for (size_t i = 0; i < count; i++)
		report_pairing(comparison, &pairings[i], rows);
}

void comparison_add_budgets(struct comparison *comparison, const struct record *record)
{
	struct comparison_ending *ending = &comparison->ending;
	EACH(budget, record->budgets) {
		*ARRAY_ADD(ending->budgets, ending->budget_count) =
			(struct comparison_budget){ id_of(record, true),
						    budget_result_copy(budget) };
		ending->totals.broken_budgets += budget->broken;
		if (!budget->reason)
			continue;
		AUTO_FREE char *label = label_of_record(record), *why = unevaluated_budget(budget);
		comparison_add_unevaluated(comparison, label, "gate_not_evaluated", why);
	}
}

/* So that the message stands alone, wherever it is shown. */
static void name_workloads(struct comparison_caveat *caveat)
{
	if (!caveat->workload_count)
		return;
	AUTO_FREE char *named = strlist_join(&caveat->workloads, ", "), *rest = caveat->message;
	size_t more = caveat->workload_count - caveat->workloads.count;
	caveat->message = more ? xasprintf("%s and %zu more: %s", named, more, rest)
			       : xasprintf("%s: %s", named, rest);
}

void comparison_finish(struct comparison *comparison, struct run_outcome *outcome)
{
	struct comparison_ending *ending = &comparison->ending;
	for (size_t i = 0; i < ending->caveat_count; i++)
		name_workloads(&ending->caveats[i]);
	if (ending->totals.not_evaluated) {
		AUTO_FREE char *first = ending->not_evaluated_message;
		size_t more = ending->totals.not_evaluated - 1;
		AUTO_FREE char *others =
			more ? xasprintf(" %zu more could not be evaluated either.", more) : NULL;
		ending->not_evaluated_message =
			xasprintf("%s%s To look without a gate, pass --gate none.", first,
				  others ? others : "");
	}
	ending->has_totals = true;
	outcome->totals = ending->totals;
	text_replace(&outcome->not_evaluated_message, ending->not_evaluated_message);
	if (comparison->writer.out)
		comparison_write_ending(&comparison->writer, ending);
}

void comparison_free(struct comparison *comparison)
{
	struct caveat_place *place = comparison->caveat_places;
	HASH_CLEAR(hh, comparison->caveat_places);
	for (struct caveat_place *next; place; place = next) {
		next = place->hh.next;
		free(place->key);
		free(place);
	}
	comparison_ending_free(&comparison->ending);
}
