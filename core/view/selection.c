#include "core/view/selection.h"

#include <fnmatch.h>
#include <string.h>

enum { LISTED_LIMIT = 20 };

void selection_free(struct selection *selection)
{
	strlist_free(&selection->workloads);
}

/* In index[size=1*] the bracket opens the parameters, and no set of letters. */
static char *glob_of(const char *pattern)
{
	const char *equals = strchr(pattern, '=');
	const char *bracket = equals ? memrchr(pattern, '[', (size_t)(equals - pattern)) : NULL;
	if (!bracket || (bracket > pattern && bracket[-1] == '\\'))
		return xstrdup(pattern);
	return xasprintf("%.*s\\%s", (int)(bracket - pattern), pattern, bracket);
}

static bool names_workload(const char *pattern, const char *name, const char *label)
{
	AUTO_FREE char *glob = glob_of(pattern);
	return str_equal(pattern, name) || str_equal(pattern, label) ||
	       fnmatch(glob, name, 0) == 0 || fnmatch(glob, label, 0) == 0;
}

bool selection_is_everything(const struct selection *selection)
{
	return !selection ||
	       (!selection->workloads.count && !selection->variant && !selection->lane);
}

bool selection_has_workload(const struct selection *selection, const char *name,
			    const json_object *params)
{
	if (!selection || selection->workloads.count == 0)
		return true;
	AUTO_FREE char *label = record_format_label(name, params, NULL);
	for (char **pattern = selection->workloads.items; *pattern; pattern++)
		if (names_workload(*pattern, name, label))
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

bool selection_has_comparison_row(const struct selection *selection, const json_object *row)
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
	struct strlist matched; /* the patterns that a workload has met */
	bool variant_found;
};

static void offers_free(struct offers *offers)
{
	strlist_free(&offers->workloads);
	strlist_free(&offers->variants);
	strlist_free(&offers->lanes);
	strlist_free(&offers->matched);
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
	for (const char *const *pattern = strlist_words(&selection->workloads); *pattern; pattern++)
		if (!strlist_contains(&offers->matched, *pattern) &&
		    names_workload(*pattern, name, label))
			strlist_add(&offers->matched, *pattern);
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

static const char *first_unmatched(const struct selection *selection, const struct offers *offers)
{
	const char *const *pattern = strlist_words(&selection->workloads);
	while (*pattern && strlist_contains(&offers->matched, *pattern))
		pattern++;
	return *pattern;
}

bool selection_check(const struct selection *selection, struct stored_run *run, struct error *error)
{
	if (selection_is_everything(selection))
		return true;
	CLEANUP(offers_free) struct offers offers = { 0 };
	bool satisfied = false;
	EACH_SELECTED(record, NULL, run, error) {
		satisfied |= note_offers(&offers, selection, record);
		if (satisfied && !first_unmatched(selection, &offers))
			return stored_run_rewind(run, error);
	}
	if (error->message)
		return false;
	const char *unmatched = first_unmatched(selection, &offers);
	if (unmatched)
		return refuse(run, "workload", unmatched, &offers.workloads, error);
	if (selection->variant && !offers.variant_found)
		return refuse(run, "variant", selection->variant, &offers.variants, error);
	return refuse(run, "lane", selection->lane, &offers.lanes, error);
}
