#include "core/view/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/shell.h"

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
			    const struct pairs *params)
{
	if (!selection || selection->workloads.count == 0)
		return true;
	AUTO_FREE char *label = label_format(name, params, NULL);
	for (char **pattern = selection->workloads.items; *pattern; pattern++)
		if (names_workload(*pattern, name, label))
			return true;
	return false;
}

bool selection_has_variant(const struct selection *selection, const char *variant)
{
	return !selection || !selection->variant || str_equal(selection->variant, variant);
}

bool selection_has_lane(const struct selection *selection, const char *lane)
{
	return !selection || !selection->lane || str_equal(selection->lane, lane);
}

bool selection_has_record(const struct selection *selection, const struct record *record)
{
	return selection_has_variant(selection, record->variant) &&
	       selection_has_workload(selection, record->name, &record->params);
}

struct record *selection_next(const struct selection *selection, struct stored_run *run,
			      struct error *error)
{
	/* A new workload's base is no failure, and is shown only to those who ask for it. */
	bool names_variant = selection && selection->variant;
	struct record *record;
	while ((record = stored_run_next_record(run, error)) &&
	       (!selection_has_record(selection, record) ||
		(!names_variant && stored_run_lacks_workload(run, record))))
		record_free(record);
	return record;
}

void selection_add_flag(struct text *flags, const char *flag, const char *value)
{
	if (!value)
		return;
	text_addf(flags, " %s ", flag);
	shell_quote(flags, value);
}

void selection_add_record_flags(struct text *flags, const struct record *record)
{
	AUTO_FREE char *label = label_format(record->name, &record->params, NULL);
	bool is_glob = strpbrk(label, "*?\\") || strchr(record->name, '[');
	AUTO_TEXT struct text pattern = { 0 };
	for (const char *at = label; *at; at++) {
		if (is_glob && strchr("*?[\\", *at))
			text_add(&pattern, "\\");
		text_add_bytes(&pattern, at, 1);
	}
	selection_add_flag(flags, "-w", text_string(&pattern));
	selection_add_flag(flags, "--variant", record->variant);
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

void choices_add(struct strlist *choices, const char *name)
{
	if (name && choices->count <= LISTED_LIMIT && !strlist_contains(choices, name))
		strlist_add(choices, choices->count < LISTED_LIMIT ? name : "and more");
}

/* Gives whether the record satisfies the whole selection. */
static bool note_offers(struct offers *offers, const struct selection *selection,
			const struct record *record)
{
	const char *name = record->name;
	AUTO_FREE char *label = label_format(name, &record->params, NULL);
	choices_add(&offers->workloads, label);
	if (!selection_has_workload(selection, name, &record->params))
		return false;
	for (const char *const *pattern = strlist_words(&selection->workloads); *pattern; pattern++)
		if (!strlist_contains(&offers->matched, *pattern) &&
		    names_workload(*pattern, name, label))
			strlist_add(&offers->matched, *pattern);
	choices_add(&offers->variants, record->variant);
	if (!selection_has_variant(selection, record->variant))
		return false;
	offers->variant_found = true;
	EACH(capture, record->captures)
		choices_add(&offers->lanes, capture->lane);
	return !selection->lane || record_find_capture(record, selection->lane);
}

bool choices_refuse(const struct strlist *choices, const char *where, const char *kind,
		    const char *typed, struct error *error)
{
	AUTO_FREE char *list = strlist_join(choices, ", ");
	return error_set(error, "%s: no %s matches '%s'; %s%s", where, kind, typed,
			 choices->count ? "choose from: " : "there are none", list);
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
	for (;;) {
		AUTO_RECORD struct record *record = stored_run_next_record(run, error);
		if (!record)
			break;
		satisfied |= note_offers(&offers, selection, record);
		if (satisfied && !first_unmatched(selection, &offers))
			return stored_run_rewind(run, error);
	}
	if (error->message)
		return false;
	const char *unmatched = first_unmatched(selection, &offers);
	if (unmatched)
		return choices_refuse(&offers.workloads, run->directory, "workload", unmatched,
				      error);
	if (selection->variant && !offers.variant_found)
		return choices_refuse(&offers.variants, run->directory, "variant",
				      selection->variant, error);
	return choices_refuse(&offers.lanes, run->directory, "lane", selection->lane, error);
}
