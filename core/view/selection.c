#include "core/view/selection.h"

#include <fnmatch.h>

#include "lib/base/file.h"

enum { LISTED_LIMIT = 20, COMPARISON_LIMIT = 1 << 30 };

void selection_free(struct selection *selection)
{
	strlist_free(&selection->workloads);
}

static bool matches(const char *pattern, const char *text)
{
	return str_equal(pattern, text) || fnmatch(pattern, text, 0) == 0;
}

bool selection_has_workload(const struct selection *selection, const char *name,
			    const json_object *params)
{
	if (!selection || selection->workloads.count == 0)
		return true;
	AUTO_FREE char *label = record_format_label(name, params, NULL);
	for (char **pattern = selection->workloads.items; *pattern; pattern++)
		if (matches(*pattern, name) || matches(*pattern, label))
			return true;
	return false;
}

static bool is_wanted(const char *wanted, const json_object *object, const char *key)
{
	return !wanted || str_equal(wanted, json_get_string(object, key));
}

bool selection_has_record(const struct selection *selection, const json_object *record)
{
	return !selection ||
	       (is_wanted(selection->variant, record, "variant") &&
		selection_has_workload(selection, json_get_string_or(record, "name", ""),
				       json_get(record, "params")));
}

bool selection_has_capture(const struct selection *selection, const json_object *capture)
{
	return !selection || is_wanted(selection->lane, capture, "kind");
}

static bool has_comparison_row(const struct selection *selection, const json_object *row)
{
	if (!selection)
		return true;
	return (is_wanted(selection->variant, row, "variant") ||
		is_wanted(selection->variant, row, "baseline") ||
		is_wanted(selection->variant, row, "candidate")) &&
	       (!json_get(row, "lane") || is_wanted(selection->lane, row, "lane")) &&
	       selection_has_workload(selection, json_get_string_or(row, "workload", ""),
				      json_get(row, "params"));
}

json_object *selection_next(const struct selection *selection, struct stored_run *run,
			    struct error *error)
{
	json_object *record;
	while ((record = stored_run_next(run, error)) && !selection_has_record(selection, record))
		json_object_put(record);
	return record;
}

/* What the run has of the kind that the selection failed to find. */
struct offers {
	struct strlist workloads, variants, lanes;
	bool workload_found, variant_found;
};

static void offers_free(struct offers *offers)
{
	strlist_free(&offers->workloads);
	strlist_free(&offers->variants);
	strlist_free(&offers->lanes);
}

static void offer(struct strlist *list, const char *name)
{
	if (name && list->count <= LISTED_LIMIT && !strlist_contains(list, name))
		strlist_add(list, list->count < LISTED_LIMIT ? name : "and more");
}

/* Gives whether the record satisfies the whole selection. */
static bool note_offers(struct offers *offers, const struct selection *selection,
			const json_object *record)
{
	const char *name = json_get_string_or(record, "name", "");
	AUTO_FREE char *label = record_format_label(name, json_get(record, "params"), NULL);
	offer(&offers->workloads, label);
	if (!selection_has_workload(selection, name, json_get(record, "params")))
		return false;
	offers->workload_found = true;
	offer(&offers->variants, json_get_string(record, "variant"));
	if (!is_wanted(selection->variant, record, "variant"))
		return false;
	offers->variant_found = true;
	JSON_EACH(capture, json_get(record, "captures"))
		offer(&offers->lanes, json_get_string(capture, "kind"));
	return !selection->lane || record_capture(record, selection->lane);
}

static bool refuse(const struct stored_run *run, const char *kind, const char *typed,
		   const struct strlist *offered, struct error *error)
{
	AUTO_FREE char *list = strlist_join(offered, ", ");
	return error_set(error, "%s: no %s matches '%s'; %s%s", run->directory, kind, typed,
			 offered->count ? "choose from: " : "there are none", list);
}

bool selection_check(const struct selection *selection, struct stored_run *run, struct error *error)
{
	if (!selection->workloads.count && !selection->variant && !selection->lane)
		return true;
	CLEANUP(offers_free) struct offers offers = { 0 };
	EACH_SELECTED(record, NULL, run, error)
		if (note_offers(&offers, selection, record))
			return stored_run_rewind(run, error);
	if (error->message)
		return false;
	AUTO_FREE char *patterns = strlist_join(&selection->workloads, "' or '");
	if (selection->workloads.count && !offers.workload_found)
		return refuse(run, "workload", patterns, &offers.workloads, error);
	if (selection->variant && !offers.variant_found)
		return refuse(run, "variant", selection->variant, &offers.variants, error);
	return refuse(run, "lane", selection->lane, &offers.lanes, error);
}

/* Gives how many were dropped. */
static size_t keep_selected(const struct selection *selection, json_object *comparison,
			    const char *key)
{
	json_object *all = json_get(comparison, key), *kept = json_object_new_array();
	JSON_EACH(row, all)
		if (has_comparison_row(selection, row))
			json_push(kept, json_object_get(row));
	size_t dropped = json_length(all) - json_length(kept);
	json_set(comparison, key, kept);
	return dropped;
}

/* The document's own caveats name workloads that may be gone, so they are taken from its rows. */
static void restate_caveats(json_object *comparison)
{
	json_object *kept = json_object_new_array();
	JSON_EACH(caveat, json_get(comparison, "caveats"))
		if (json_length(json_get(caveat, "workloads")) == 0)
			json_push(kept, json_object_get(caveat));
	AUTO_JSON json_object *told = json_object_new_object();
	JSON_EACH(row, json_get(comparison, "rows")) {
		AUTO_FREE char *label = record_format_label(json_get_string_or(row, "workload", ""),
							    json_get(row, "params"), NULL);
		JSON_EACH(caveat, json_get(row, "caveats")) {
			AUTO_FREE char *message = xasprintf(
				"%s: %s", label, json_get_string_or(caveat, "message", ""));
			if (json_get(told, message))
				continue;
			json_object *restated = json_ensure_object(told, message);
			json_set_string(restated, "kind", json_get_string(caveat, "kind"));
			json_set_string(restated, "message", message);
			json_push(kept, json_object_get(restated));
		}
	}
	json_set(comparison, "caveats", kept);
}

bool selection_read_comparison(const struct selection *selection, const struct stored_run *run,
			       json_object **comparison, struct error *error)
{
	AUTO_FREE char *path = path_join(run->directory, "comparison.json");
	*comparison = NULL;
	if (!file_exists(path))
		return true;
	AUTO_JSON json_object *whole = json_read_file(path, COMPARISON_LIMIT, error);
	if (!whole || !record_check_schema(whole, SCHEMA_COMPARISON, path, error))
		return false;
	if (keep_selected(selection, whole, "rows") + keep_selected(selection, whole, "budgets")) {
		json_object_object_del(whole, "totals");
		restate_caveats(whole);
	}
	*comparison = STEAL(whole);
	return true;
}
