#include "core/view/export/choice.h"

#include <string.h>

#include "lib/base/shell.h"

enum { LISTED_LIMIT = 30 };

/* The lines of an error: the first few, and how many there are. */
struct listing {
	struct text lines;
	size_t count;
};

struct search {
	const char *directory, *wanted_name;
	struct listing matching, otherwise_named, unusable;
	json_object *record, *capture, *entry; /* of the first match */
	char *name;
};

static void search_free(struct search *search)
{
	text_free(&search->matching.lines);
	text_free(&search->otherwise_named.lines);
	text_free(&search->unusable.lines);
	json_object_put(search->record);
	json_object_put(search->entry);
	free(search->name);
}

static void listing_add(struct listing *listing, const char *line)
{
	AUTO_FREE char *printable = str_printable(line);
	if (listing->count++ <= LISTED_LIMIT)
		text_addf(&listing->lines, "\n  %s",
			  listing->count <= LISTED_LIMIT ? printable : "and more");
}

static void add_flag(struct text *flags, const char *flag, const char *value)
{
	if (!value)
		return;
	text_addf(flags, "%s%s ", flags->length ? " " : "", flag);
	shell_quote(flags, value);
}

/* A -w that selects this workload and no other. */
static char *exact_pattern(const json_object *record)
{
	AUTO_FREE char *label = record_format_label(json_get_string_or(record, "name", ""),
						    json_get(record, "params"), NULL);
	bool is_glob =
		strpbrk(label, "*?\\") || strchr(json_get_string_or(record, "name", ""), '[');
	struct text pattern = { 0 };
	for (const char *at = label; *at; at++) {
		if (is_glob && strchr("*?[\\", *at))
			text_add(&pattern, "\\");
		text_add_bytes(&pattern, at, 1);
	}
	return text_take(&pattern);
}

static void note_profile(struct search *search, json_object *record, json_object *capture,
			 const char *name, json_object *entry)
{
	AUTO_FREE char *pattern = exact_pattern(record);
	AUTO_TEXT struct text flags = { 0 };
	add_flag(&flags, "-w", pattern);
	add_flag(&flags, "--variant", json_get_string(record, "variant"));
	add_flag(&flags, "-l", json_get_string(capture, "kind"));
	add_flag(&flags, "--profile", name);
	bool wanted = !search->wanted_name || str_equal(search->wanted_name, name);
	listing_add(wanted ? &search->matching : &search->otherwise_named, text_string(&flags));
	if (wanted && !search->record) {
		search->record = json_object_get(record);
		search->capture = capture;
		search->entry = json_object_get(entry);
		search->name = xstrdup(name);
	}
}

static bool search_capture(struct search *search, json_object *record, json_object *capture,
			   struct error *error)
{
	if (!record_capture_is_usable(capture)) {
		AUTO_FREE char *label = record_label(record);
		AUTO_FREE char *line = xasprintf(
			"%s on %s is %s: %s", json_get_string_or(capture, "kind", "a lane"), label,
			json_get_string_or(capture, "state", "unusable"),
			json_get_string_or(capture, "caveat_message", "no cause is recorded"));
		listing_add(&search->unusable, line);
		return true;
	}
	AUTO_JSON json_object *summary = stored_summary(search->directory, capture, error);
	JSON_EACH_MEMBER(profile, json_get(summary, "profiles"))
		note_profile(search, record, capture, JSON_KEY(profile), JSON_VALUE(profile));
	return summary != NULL;
}

static bool check_only_one(const struct search *search, struct error *error)
{
	const char *directory = search->directory;
	if (search->matching.count == 1)
		return true;
	if (search->matching.count)
		return error_set(
			error,
			"%s: this format takes one profile, and there are %zu; choose with:%s",
			directory, search->matching.count, search->matching.lines.data);
	if (search->otherwise_named.count)
		return error_set(error, "%s: no profile is named '%s'; choose with:%s", directory,
				 search->wanted_name, search->otherwise_named.lines.data);
	if (search->unusable.count)
		return error_set(error, "%s: there is no usable profile:%s", directory,
				 search->unusable.lines.data);
	return error_set(error,
			 "%s: there is no profile to export; run with a lane that records stacks "
			 "(`profrun lanes` lists the lanes)",
			 directory);
}

static bool choose_column(struct chosen_profile *chosen, const char *wanted, struct error *error)
{
	AUTO_STRLIST struct strlist names = { 0 };
	for (size_t i = 0; i < chosen->profile->column_count; i++) {
		chosen->column = i;
		if (!wanted || key_equal(wanted, chosen->profile->columns[i].name))
			return true;
		strlist_add(&names, chosen->profile->columns[i].name);
	}
	AUTO_FREE char *list = strlist_join(&names, ", ");
	return error_set(error, "--value: %s has no column '%s'; choose from: %s", chosen->title,
			 wanted, list);
}

static void describe(struct chosen_profile *chosen, const struct search *search,
		     const struct stored_run *run)
{
	AUTO_FREE char *label = record_label(search->record);
	const char *lane = json_get_string_or(search->capture, "kind", "");
	chosen->title = xasprintf("%s: %s %s", label, lane, search->name);
	chosen->command = xstrdup(json_get_string_or(search->record, "command", label));
	const char *program = json_as_string(json_at(json_get(search->record, "argv"), 0));
	chosen->program = xstrdup(program ? program : label);
	chosen->started_unix_ns = json_get_int(search->record, "started_unix_ns", 0);
	caveats_add_list(&chosen->caveats, label, lane, search->capture);
	caveats_add_run(&chosen->caveats, run);
	if (search->unusable.count == 0)
		return;
	AUTO_FREE char *message = xasprintf(
		"This is the only usable profile; name it with -w and -l if it is the one "
		"you want. Passed over:%s",
		search->unusable.lines.data);
	caveats_add(&chosen->caveats, label, lane, "captures_passed_over", message);
}

/* A viewer would show each function's own cost as its cost with callees. */
static void note_if_flat(struct chosen_profile *chosen)
{
	const struct profile *profile = chosen->profile;
	for (size_t i = 0; i < profile->stack_count; i++)
		if (profile->stacks[i].depth > 1)
			return;
	if (profile->stack_count)
		caveats_add(&chosen->caveats, NULL, NULL, "no_callers",
			    "These stacks hold no callers, so inclusive costs leave out callees. "
			    "Read the self costs, or see whether the lane can record callers.");
}

bool choice_make(struct chosen_profile *chosen, struct stored_run *run,
		 const struct selection *selection, const char *name, const char *column,
		 struct error *error)
{
	CLEANUP(search_free) struct search search = { run->directory, name };
	EACH_SELECTED(record, selection, run, error)
		JSON_EACH(capture, json_get(record, "captures"))
			if (selection_has_capture(selection, capture) &&
			    !search_capture(&search, record, capture, error))
				return false;
	if (error->message || !check_only_one(&search, error))
		return false;
	describe(chosen, &search, run);
	chosen->profile = profile_read_stored(run->directory, search.entry, error);
	if (!chosen->profile)
		return false;
	note_if_flat(chosen);
	return choose_column(chosen, column, error);
}

void choice_free(struct chosen_profile *chosen)
{
	profile_free(chosen->profile);
	caveats_free(&chosen->caveats);
	free(chosen->title);
	free(chosen->command);
	free(chosen->program);
}

bool choice_check_not_negative(const struct chosen_profile *chosen, size_t column,
			       struct error *error)
{
	const struct profile *profile = chosen->profile;
	for (size_t i = 0; i < profile->stack_count; i++)
		if (profile->stacks[i].values[column] < 0)
			return error_set(error,
					 "%s has negative values in %s, which this format cannot "
					 "show; pprof and folded can",
					 chosen->title, profile->columns[column].name);
	return true;
}

size_t choice_list_columns(const struct chosen_profile *chosen, size_t *columns,
			   struct error *error)
{
	if (!choice_check_not_negative(chosen, chosen->column, error))
		return 0;
	size_t count = 0;
	columns[count++] = chosen->column;
	for (size_t i = 0; i < chosen->profile->column_count; i++)
		if (i != chosen->column && choice_check_not_negative(chosen, i, NULL))
			columns[count++] = i;
	return count;
}
