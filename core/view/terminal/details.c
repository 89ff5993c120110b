#include "core/view/terminal/details.h"

#include "core/view/lane_results.h"
#include "core/view/profile/function_search.h"
#include "core/view/terminal/function.h"
#include "core/view/terminal/lane.h"
#include "core/view/terminal/workload.h"
#include "core/view/wording.h"

#define HOW_TO_SEE_ALL "--top all shows them"

/* The tests that a table or a profile must pass, in order. The furthest that any got names the
 * error. */
enum stage { STAGE_LANE, STAGE_NAME, STAGE_COLUMN, STAGE_LABELS, STAGE_FUNCTION, STAGE_SHOWN };

struct details {
	const struct view_target *target;
	const struct details_request *request;
	const char *directory;
	struct caveat_groups caveats;
	enum stage furthest;
	struct strlist names, columns, functions; /* to choose from */
	struct label_choices labels;
	char *part, *cause; /* why the first unusable capture is so */

	const struct record *record;
	struct record_capture *capture;
	bool has_record_heading, has_capture_heading;
};

static void details_free(struct details *details)
{
	caveat_groups_free(&details->caveats);
	strlist_free(&details->names);
	strlist_free(&details->columns);
	strlist_free(&details->functions);
	label_choices_free(&details->labels);
	free(details->part);
	free(details->cause);
}

static bool passes(struct details *details, enum stage stage, bool passed)
{
	details->furthest = stage > details->furthest ? stage : details->furthest;
	return passed;
}

/* Headings wait until there is something under them. */
static void begin_record(struct details *details)
{
	const struct screen *screen = &details->target->results;
	if (details->has_record_heading)
		return;
	if (details->furthest == STAGE_SHOWN)
		screen_end_line(screen);
	workload_print_heading(screen, details->record);
	workload_print_failure(screen, details->record);
	details->has_record_heading = true;
	details->furthest = STAGE_SHOWN;
}

static void show_own_figures(struct details *details)
{
	const struct screen *screen = &details->target->results;
	begin_record(details);
	workload_print_timing(screen, details->record);
	workload_print_benchmarks(screen, details->record, details->request->top, HOW_TO_SEE_ALL);
	caveat_groups_add_own(&details->caveats, details->record, false);
}

static void begin_block(struct details *details)
{
	const struct screen *screen = &details->target->results;
	begin_record(details);
	if (!details->has_capture_heading) {
		AUTO_FREE char *label = label_of_record(details->record);
		screen_end_line(screen);
		lane_print_heading(screen, 2, details->capture);
		caveat_groups_add_list(&details->caveats, label, details->capture->lane,
				       &details->capture->caveats, false);
	}
	details->has_capture_heading = true;
}

static bool has_name(struct details *details, const char *name, bool is_profile)
{
	const struct details_request *request = details->request;
	if (!is_profile && (request->profile || request->function || request->value))
		return false;
	choices_add(&details->names, name);
	return passes(details, STAGE_NAME,
		      (!request->table || key_equal(request->table, name)) &&
			      (!request->profile || key_equal(request->profile, name)));
}

/* Leaves `found` as it is if nothing was typed. */
static bool find_column(struct details *details, const struct block *block,
			const struct column_list *columns, const char *typed, size_t *found)
{
	for (size_t i = 0; typed && i < columns->count; i++) {
		choices_add(&details->columns, columns->items[i].name);
		if (block_names_column(block, typed, columns->items[i].name)) {
			*found = i;
			return true;
		}
	}
	return passes(details, STAGE_COLUMN, !typed);
}

static void show_table(struct details *details, const struct block *block,
		       struct summary_table *table)
{
	size_t column = NO_COLUMN;
	if (!has_name(details, table->name, false) ||
	    !find_column(details, block, &table->columns, details->request->sort, &column) ||
	    !passes(details, STAGE_LABELS,
		    lane_table_filter(table, &details->request->filter, &details->labels)))
		return;
	begin_block(details);
	lane_table_print(block, table, column);
}

static void show_stacks(struct details *details, const struct block *block, const char *name,
			struct profile *profile, size_t column)
{
	const struct details_request *request = details->request;
	if (!passes(details, STAGE_LABELS,
		    label_filter_apply(&request->filter, profile, &details->labels)))
		return;
	AUTO_FREE bool *is_match =
		request->function ? function_search(profile, request->function, &details->functions)
				  : NULL;
	if (!passes(details, STAGE_FUNCTION, !request->function || is_match))
		return;
	begin_block(details);
	AUTO_FREE char *label = label_of_record(details->record);
	lane_note_interpreter(&details->caveats, label, profile);
	if (is_match)
		function_print(block, name, profile, column, is_match);
	else
		profile_table_print(block, name, profile, column,
				    str_equal(request->sort, "total") ? RANK_BY_TOTAL
								      : RANK_BY_SELF);
}

static bool show_profile(struct details *details, const struct block *block,
			 const struct summary_profile *entry, struct error *error)
{
	const struct details_request *request = details->request;
	bool by_share = str_equal(request->sort, "total") || str_equal(request->sort, "self");
	size_t column = 0;
	if (!has_name(details, entry->name, true))
		return true;
	choices_add(&details->columns, request->value ? NULL : "total");
	if (!find_column(details, block, &entry->columns,
			 request->sort && !by_share ? request->sort : request->value, &column))
		return true;
	AUTO_PROFILE struct profile *profile =
		summary_profile_read(details->directory, entry, error);
	if (!profile)
		return false;
	if (column >= profile->column_count)
		return error_set(error, "%s: it lacks a column that its summary names",
				 entry->path);
	show_stacks(details, block, entry->name, profile, column);
	return true;
}

static bool wants_whole_lanes(const struct details_request *request)
{
	return !request->table && !request->profile && !request->sort && !request->value &&
	       !request->function && !label_filter_is_set(&request->filter);
}

static bool show_capture(struct details *details, struct error *error)
{
	const struct record_capture *capture = details->capture;
	bool whole = wants_whole_lanes(details->request);
	if (whole)
		begin_block(details);
	if (capture->state != CAPTURE_SUMMARY_WRITTEN) {
		if (!details->cause)
			details->cause = xasprintf("the %s lane gave no figures: %s", capture->lane,
						   capture_cause(capture));
		return true;
	}
	AUTO_LANE_SUMMARY struct lane_summary *summary =
		lane_results_read(details->directory, capture, error);
	if (!summary)
		return false;
	const struct block block = { &details->target->results,
				     4,
				     summary,
				     details->request->top,
				     HOW_TO_SEE_ALL,
				     details->part };
	if (whole)
		lane_print_figures(&block, capture, true);
	passes(details, STAGE_NAME, true);
	EACH(table, summary->tables)
		show_table(details, &block, table);
	EACH(entry, summary->profiles)
		if (!show_profile(details, &block, entry, error))
			return false;
	if (whole && summary->series.count) {
		screen_end_line(block.screen);
		screen_line(block.screen, STYLE_DIM, block.indent,
			    "It also has charts, which `profrun report` draws.");
	}
	return true;
}

static bool refuse(const struct details *details, struct error *error)
{
	const struct details_request *request = details->request;
	const char *where = details->directory,
		   *name = request->table ? request->table : request->profile;
	switch (details->furthest) {
	case STAGE_LANE:
		return error_set(
			error, "%s: %s", where,
			details->cause
				? details->cause
				: "no lane ran; add one with -l, as `profrun lanes` lists them");
	case STAGE_NAME:
		if (!name)
			return error_set(error, "%s: these lanes have no %s", where,
					 request->function || request->value ? "profile"
									     : "table or profile");
		return choices_refuse(&details->names, where,
				      request->table ? "table or profile" : "profile", name, error);
	case STAGE_COLUMN:
		return choices_refuse(&details->columns, where, "column",
				      request->value ? request->value : request->sort, error);
	case STAGE_LABELS:
		return label_filter_refuse(&request->filter, &details->labels, where, error);
	default:
		return function_refuse(request->function, &details->functions, where, error);
	}
}

bool details_print(const struct view_target *target, struct stored_run *run,
		   const struct details_request *request, struct error *error)
{
	CLEANUP(details_free)
	struct details details = { target, request, run->directory,
				   .part = label_filter_words(&request->filter) };
	EACH_SELECTED(record, target->selection, run, error) {
		details.record = record;
		details.has_record_heading = false;
		if (wants_whole_lanes(request) && !(target->selection && target->selection->lane))
			show_own_figures(&details);
		EACH(capture, record->captures) {
			details.capture = capture;
			details.has_capture_heading = false;
			if (selection_has_lane(target->selection, capture->lane) &&
			    !show_capture(&details, error))
				return false;
		}
		if (ferror(target->results.out))
			return true; /* nobody is reading; the caller finds it on the stream */
		if (caveat_groups_are_many(&details.caveats))
			target_flush_caveats(target, &details.caveats, 0);
	}
	if (error->message)
		return false;
	caveat_groups_add_run(&details.caveats, run);
	target_flush_caveats(target, &details.caveats, 0);
	return details.furthest == STAGE_SHOWN || refuse(&details, error);
}
