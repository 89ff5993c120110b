#include "core/compare/comparison.h"

#include <math.h>

#include "core/compare/changes.h"
#include "core/compare/objections.h"
#include "lib/base/text.h"

enum { NAMED_LIMIT = 5, CAVEAT_LIMIT = 1000 };

static const char opening[] = "{\"schema\":\"" SCHEMA_COMPARISON "\",\n\"rows\":[";

json_object *comparison_ending(struct comparison *comparison)
{
	if (!comparison->ending) {
		comparison->ending = json_object_new_object();
		comparison->caveats = json_object_new_object();
		json_ensure_array(comparison->ending, "budgets");
	}
	return comparison->ending;
}

void comparison_add_caveat(struct comparison *comparison, const char *workload, const char *kind,
			   const char *message)
{
	comparison_ending(comparison);
	AUTO_FREE char *key = xasprintf("%s %s", kind, message);
	if (workload && !json_get(comparison->caveats, key) &&
	    json_object_object_length(comparison->caveats) >= CAVEAT_LIMIT) {
		message = "There are more caveats of this kind than are listed. The rows have all.";
		free(key);
		key = xstrdup(kind);
	}
	json_object *caveat = json_ensure_object(comparison->caveats, key);
	int64_t count = json_get_int(caveat, "workload_count", 0);
	json_set_string(caveat, "kind", kind);
	json_set_string(caveat, "message", message);
	json_object *named = json_ensure_array(caveat, "workloads");
	if (str_equal(workload, json_as_string(json_at(named, json_length(named) - 1))))
		workload = NULL;
	if (workload && count < NAMED_LIMIT)
		json_push(named, json_string(workload));
	json_set_int(caveat, "workload_count", count + (workload != NULL));
}

static void take_caveats(struct comparison *comparison, const char *workload,
			 const json_object *holder)
{
	JSON_EACH(caveat, json_get(holder, "caveats"))
		comparison_add_caveat(comparison, workload, json_get_string(caveat, "kind"),
				      json_get_string(caveat, "message"));
}

static json_object *new_entry(const json_object *record)
{
	json_object *entry = json_object_new_object();
	json_set_string(entry, "workload", json_get_string_or(record, "name", ""));
	json_set(entry, "params", json_object_get(json_get_object(record, "params")));
	json_ensure_object(entry, "params");
	return entry;
}

/* Twelve digits hide the round trip through a logarithm. */
static json_object *rounded(double value)
{
	static char format[] = "%.12g";
	json_object *number = isfinite(value) ? json_object_new_double(value) : NULL;
	if (number)
		json_object_set_serializer(number, json_object_double_to_json_string, format, NULL);
	return number;
}

/* A run may have 400,000 rows, so their keys are not copied. */
static void put(json_object *entry, const char *constant_key, json_object *value)
{
	json_object_object_add_ex(entry, constant_key, value,
				  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

static json_object *row_to_json(const struct pairing *pairing, const struct verdict_row *row)
{
	const json_object *record = pairing->candidate.record;
	json_object *entry = new_entry(record);
	if (!pairing->paired)
		put(entry, "variant", json_string(json_get_string(record, "variant")));
	put(entry, "baseline", json_string(pairing->baseline.name));
	put(entry, "candidate", json_string(pairing->candidate.name));
	put(entry, "lane", json_string(row->lane));
	put(entry, "benchmark", json_string(row->benchmark));
	put(entry, "metric", json_string(row->metric));
	put(entry, "unit", json_string(row->unit));
	put(entry, "better", json_string(row->better));
	put(entry, "gated", json_object_new_boolean(row->gated));
	put(entry, "paired", json_object_new_boolean(row->paired));
	put(entry, "exact", json_object_new_boolean(row->exact));
	json_set_number(entry, "baseline_value", row->baseline_value);
	json_set_number(entry, "candidate_value", row->candidate_value);
	put(entry, "baseline_runs", json_number((double)row->baseline_runs));
	put(entry, "candidate_runs", json_number((double)row->candidate_runs));
	put(entry, "ratio", rounded(row->ratio));
	put(entry, "low", rounded(row->low));
	put(entry, "high", rounded(row->high));
	put(entry, "p", rounded(row->p));
	put(entry, "threshold", rounded(row->threshold));
	put(entry, "verdict", json_string(verdict_name(row->verdict)));
	put(entry, "reason", json_string(verdict_doubt_name(row->doubt)));
	if (row->changes)
		put(entry, "changes", json_object_get(row->changes));
	return entry;
}

static void pass_on(struct comparison *comparison, json_object *entry)
{
	if (comparison->out)
		fprintf(comparison->out, "%s\n%s", comparison->row_count ? "," : opening,
			json_line(entry));
	if (comparison->on_row)
		comparison->on_row(entry, comparison->context);
	comparison->row_count++;
}

static void report_pairing(struct comparison *comparison, struct pairing *pairing,
			   struct verdict_rows *rows, double least_error_rate)
{
	const json_object *record = pairing->candidate.record;
	AUTO_FREE char *label = record_format_label(
		json_get_string_or(record, "name", ""), json_get(record, "params"),
		pairing->paired ? NULL : json_get_string(record, "variant"));
	AUTO_JSON json_object *shared = json_object_new_object();
	objections_to_pairing(pairing, shared);
	changes_explain(pairing, rows, shared);
	take_caveats(comparison, label, shared);
	for (size_t i = pairing->first_row; i < pairing->end_row; i++) {
		const struct verdict_row *row = &rows->items[i];
		AUTO_JSON json_object *entry = row_to_json(pairing, row);
		json_object *caveats = json_ensure_array(entry, "caveats");
		objections_to_row(row, least_error_rate, entry);
		objections_to_count(pairing, row, entry);
		comparison->has_noisy_ratio |=
			!row->exact && !isnan(row->ratio) && !str_equal(row->better, "neutral");
		if (row->gated && row->doubt == DOUBT_NOT_MEASURED && !row->benchmark) {
			AUTO_FREE char *name = verdict_full_metric(row);
			objections_to_metric(record, name, entry);
		}
		take_caveats(comparison, label, entry);
		JSON_EACH(caveat, json_get(shared, "caveats"))
			json_push(caveats, json_object_get(caveat));
		comparison->totals.verdicts[row->verdict] += row->gated;
		comparison->totals.not_evaluated += verdict_is_blind_gate(row);
		pass_on(comparison, entry);
	}
}

void comparison_add(struct comparison *comparison, struct pairing *pairings, size_t count,
		    double error_rate)
{
	AUTO_VERDICT_ROWS struct verdict_rows rows = { 0 };
	for (size_t i = 0; i < count; i++)
		pairing_add_all(&pairings[i], &rows);
	size_t family = verdict_decide(&rows, error_rate, 0);
	for (size_t i = 0; i < count; i++)
		report_pairing(comparison, &pairings[i], &rows,
			       error_rate / (double)(family ? family : 1));
}

void comparison_add_budgets(struct comparison *comparison, const json_object *record)
{
	JSON_EACH(budget, json_get(record, "budgets")) {
		json_object *entry = new_entry(record);
		json_set_string(entry, "variant", json_get_string(record, "variant"));
		JSON_EACH_MEMBER(member, budget)
			json_set(entry, JSON_KEY(member), json_object_get(JSON_VALUE(member)));
		json_push(json_get(comparison_ending(comparison), "budgets"), entry);
		comparison->totals.broken_budgets += json_get_bool(budget, "broken");
	}
}

/* So that the message stands alone, wherever it is shown. */
static void name_workloads(json_object *caveat)
{
	json_object *named = json_get(caveat, "workloads");
	size_t count = (size_t)json_get_int(caveat, "workload_count", 0);
	AUTO_TEXT struct text message = { 0 };
	for (size_t i = 0; i < json_length(named); i++)
		text_addf(&message, "%s%s", i ? ", " : "", json_as_string(json_at(named, i)));
	if (count > json_length(named))
		text_addf(&message, " and %zu more", count - json_length(named));
	text_addf(&message, "%s%s", count ? ": " : "", json_get_string(caveat, "message"));
	json_set_string(caveat, "message", message.data);
}

void comparison_finish(struct comparison *comparison)
{
	json_object *ending = comparison_ending(comparison);
	json_object *caveats = json_ensure_array(ending, "caveats");
	JSON_EACH_MEMBER(caveat, comparison->caveats) {
		name_workloads(JSON_VALUE(caveat));
		json_push(caveats, json_object_get(JSON_VALUE(caveat)));
	}
	json_object *totals = json_ensure_object(ending, "totals");
	for (int verdict = VERDICT_WORSE; verdict >= 0; verdict--)
		json_set_int(totals, verdict_name((enum verdict)verdict),
			     (int64_t)comparison->totals.verdicts[verdict]);
	json_set_int(totals, "not_evaluated", (int64_t)comparison->totals.not_evaluated);
	json_set_int(totals, "broken_budgets", (int64_t)comparison->totals.broken_budgets);
	if (!comparison->out)
		return;
	fprintf(comparison->out, "%s\n]", comparison->row_count ? "" : opening);
	JSON_EACH_MEMBER(member, ending)
		fprintf(comparison->out, ",\n\"%s\":%s", JSON_KEY(member),
			json_line(JSON_VALUE(member)));
	fputs("}\n", comparison->out);
}

void comparison_free(struct comparison *comparison)
{
	json_object_put(comparison->ending);
	json_object_put(comparison->caveats);
}
