#include "core/view/export/choice.h"

#include "core/view/lane_results.h"
#include "lib/base/units.h"

enum { LISTED_LIMIT = 30 };

/* The lines of an error: the first few, and how many there are. */
struct listing {
	struct text lines;
	size_t count;
};

/* A profile or a timeline, as a summary names it. */
struct stored_file {
	const char *name, *path;
	int64_t size_bytes;
};

struct search {
	const char *directory, *wanted_name;
	bool wants_timeline;
	struct listing matching, otherwise_named, unusable;
	struct chosen_profile *chosen; /* describes the first match */
	char *label, *lane, *path;
	struct error path_error;
};

static void search_free(struct search *search)
{
	text_free(&search->matching.lines);
	text_free(&search->otherwise_named.lines);
	text_free(&search->unusable.lines);
	free(search->label);
	free(search->lane);
	free(search->path);
	error_clear(&search->path_error);
}

static void listing_add(struct listing *listing, const char *line)
{
	AUTO_FREE char *printable = str_printable(line);
	if (listing->count++ <= LISTED_LIMIT)
		text_addf(&listing->lines, "\n  %s",
			  listing->count <= LISTED_LIMIT ? printable : "and more");
}

static void describe(struct search *search, const struct record *record,
		     const struct record_capture *capture, const struct stored_file *entry)
{
	struct chosen_profile *chosen = search->chosen;
	char *label = search->label = label_of_record(record);
	search->lane = xstrdup(capture->lane);
	search->path = stored_whole_path(search->directory, entry->path, entry->size_bytes,
					 &search->path_error);
	chosen->title = xasprintf("%s: %s %s", label, capture->lane, entry->name);
	chosen->command = xstrdup(record->command ? record->command : label);
	chosen->program = xstrdup(record->argv.count ? record->argv.items[0] : label);
	chosen->started_unix_ns = record->started_unix_ns;
	caveat_groups_add_list(&chosen->caveats, label, capture->lane, &capture->caveats, false);
}

static void note_file(struct search *search, const struct record *record,
		      const struct record_capture *capture, const struct stored_file *entry)
{
	AUTO_TEXT struct text flags = { 0 };
	selection_add_record_flags(&flags, record);
	selection_add_flag(&flags, "-l", capture->lane);
	selection_add_flag(&flags, "--profile", entry->name);
	bool wanted = !search->wanted_name || str_equal(search->wanted_name, entry->name);
	listing_add(wanted ? &search->matching : &search->otherwise_named, flags.data + 1);
	if (wanted && !search->label)
		describe(search, record, capture, entry);
}

static bool search_capture(struct search *search, const struct record *record,
			   const struct record_capture *capture, struct error *error)
{
	if (capture->state != CAPTURE_SUMMARY_WRITTEN) {
		AUTO_FREE char *label = label_of_record(record);
		AUTO_FREE char *line =
			xasprintf("%s on %s is %s: %s", capture->lane, label,
				  record_capture_state_name(capture), capture_cause(capture));
		listing_add(&search->unusable, line);
		return true;
	}
	AUTO_LANE_SUMMARY struct lane_summary *summary =
		stored_lane_summary(search->directory, capture, error);
	if (!summary)
		return false;
	if (search->wants_timeline)
		EACH(entry, summary->timelines)
			note_file(search, record, capture,
				  &(struct stored_file){ entry->name, entry->path,
							 entry->size_bytes });
	else
		EACH(entry, summary->profiles)
			note_file(search, record, capture,
				  &(struct stored_file){ entry->name, entry->path,
							 entry->size_bytes });
	return true;
}

static const char *noun_of(const struct search *search)
{
	return search->wants_timeline ? "timeline" : "profile";
}

static bool check_only_one(const struct search *search, struct error *error)
{
	const char *directory = search->directory, *noun = noun_of(search);
	if (search->matching.count == 1)
		return true;
	if (search->matching.count)
		return error_set(
			error, "%s: this format takes one %s, and there are %zu; choose with:%s",
			directory, noun, search->matching.count, search->matching.lines.data);
	if (search->otherwise_named.count)
		return error_set(error, "%s: no %s is named '%s'; choose with:%s", directory, noun,
				 search->wanted_name, search->otherwise_named.lines.data);
	if (search->unusable.count)
		return error_set(error, "%s: there is no usable %s:%s", directory, noun,
				 search->unusable.lines.data);
	return error_set(error,
			 "%s: there is no %s to export; run with a lane that records %s "
			 "(`profrun lanes` lists the lanes)",
			 directory, noun, search->wants_timeline ? "one" : "stacks");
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

static void note_passed_over(struct chosen_profile *chosen, const struct search *search)
{
	if (search->unusable.count == 0)
		return;
	AUTO_FREE char *message =
		xasprintf("This is the only usable %s; name it with -w and -l if it is the one "
			  "you want. Passed over:%s",
			  noun_of(search), search->unusable.lines.data);
	caveat_groups_add(&chosen->caveats, search->label, search->lane, "captures_passed_over",
			  message);
}

/* A viewer would show each function's own cost as its cost with callees. */
static void note_if_flat(struct chosen_profile *chosen)
{
	const struct profile *profile = chosen->profile;
	for (size_t i = 0; i < profile->stack_count; i++)
		if (profile->stacks[i].depth > 1)
			return;
	if (profile->stack_count)
		caveat_groups_add(
			&chosen->caveats, NULL, NULL, "no_callers",
			"These stacks hold no callers, so inclusive costs leave out callees. "
			"Read the self costs, or see whether the lane can record callers.");
}

static bool choose_tracks(struct chosen_profile *chosen, const struct label_filter *filter,
			  struct label_choices *choices)
{
	const struct timeline *timeline = chosen->timeline;
	bool *shown = chosen->shown_tracks = xcalloc(timeline->tracks.count, sizeof *shown);
	bool any = !label_filter_is_set(filter);
	EACH(track, timeline->tracks)
		any |= *shown++ =
			label_filter_matches(filter, track->process, track->thread, choices);
	return any;
}

static bool apply_filter(struct chosen_profile *chosen, const struct label_filter *filter,
			 struct error *error)
{
	AUTO_LABEL_CHOICES struct label_choices choices = { 0 };
	if (chosen->timeline ? !choose_tracks(chosen, filter, &choices)
			     : !label_filter_apply(filter, chosen->profile, &choices))
		return label_filter_refuse(filter, &choices, chosen->title, error);
	AUTO_FREE char *whole = chosen->title, *part = label_filter_words(filter);
	chosen->title = xasprintf("%s%s", whole, part);
	return true;
}

/* A viewer would count and add up what is left as if it were all. */
static void note_if_thinned(struct chosen_profile *chosen, const struct search *search)
{
	const struct timeline *timeline = chosen->timeline;
	if (!timeline->left_out)
		return;
	AUTO_TEXT struct text message = { 0 };
	text_addf(&message, "The timeline was thinned evenly, and %s events are left out.",
		  units_format((double)timeline->left_out, NULL).text);
	if (timeline->whole_from_ns)
		text_addf(&message, " Every span of %s or more is there.",
			  units_format((double)timeline->whole_from_ns, "ns").text);
	text_add(&message, " Take counts and sums from `profrun show`, which has them all.");
	caveat_groups_add(&chosen->caveats, search->label, search->lane, "timeline_thinned",
			  message.data);
	AUTO_FREE char *whole = chosen->title;
	chosen->title = xasprintf("%s (thinned)", whole);
}

/* Most formats have no other place for it. */
static void note_if_inexact(struct chosen_profile *chosen)
{
	const struct profile_column *column = &chosen->profile->columns[chosen->column];
	AUTO_FREE char *title = chosen->title;
	chosen->title =
		xasprintf("%s%s", title, column_remark(column->partial, column->upper_bound));
}

bool choice_make(struct chosen_profile *chosen, struct stored_run *run,
		 const struct selection *selection, const struct profile_request *request,
		 struct error *error)
{
	CLEANUP(search_free)
	struct search search = { run->directory, request->name, request->wants_timeline,
				 .chosen = chosen };
	EACH_SELECTED(record, selection, run, error)
		EACH(capture, record->captures)
			if (selection_has_lane(selection, capture->lane) &&
			    !search_capture(&search, record, capture, error))
				return false;
	if (error->message || !check_only_one(&search, error))
		return false;
	if (!search.path)
		return error_set(error, "%s", search.path_error.message);
	caveat_groups_add_run(&chosen->caveats, run);
	note_passed_over(chosen, &search);
	if (request->wants_timeline) {
		chosen->timeline = timeline_read(search.path, error);
		if (chosen->timeline)
			note_if_thinned(chosen, &search);
		return chosen->timeline && apply_filter(chosen, &request->filter, error);
	}
	chosen->profile = profile_read(search.path, error);
	if (!chosen->profile)
		return false;
	note_if_flat(chosen);
	if (!choose_column(chosen, request->column, error) ||
	    !apply_filter(chosen, &request->filter, error))
		return false;
	note_if_inexact(chosen);
	return true;
}

void choice_free(struct chosen_profile *chosen)
{
	profile_free(chosen->profile);
	timeline_free(chosen->timeline);
	free(chosen->shown_tracks);
	caveat_groups_free(&chosen->caveats);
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
