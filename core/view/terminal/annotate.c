#include "core/view/terminal/annotate.h"

#include <string.h>

#include "core/view/lane_results.h"
#include "core/view/profile/function_search.h"
#include "core/view/terminal/lane_table.h"
#include "core/view/terminal/listing.h"
#include "core/view/wording.h"
#include "lib/base/file.h"

enum { NAME_LIMIT = 3 };

/* The tests that a profile must pass, in order. The furthest that any got names the error. */
enum stage {
	STAGE_LANE,
	STAGE_NAME,
	STAGE_COLUMN,
	STAGE_LABELS,
	STAGE_FUNCTION,
	STAGE_LINES,
	STAGE_SHOWN
};

struct annotator {
	const struct view_target *target;
	const struct annotate_request *request;
	const struct stored_run *run;
	struct caveat_groups caveats;
	enum stage furthest;
	struct strlist profiles, columns, functions; /* to choose from */
	struct label_choices labels;
	bool knows_file; /* but no line, so debug information is not what is missing */
	char *cause; /* why the first unusable capture is so */
};

static void annotator_free(struct annotator *annotator)
{
	caveat_groups_free(&annotator->caveats);
	strlist_free(&annotator->profiles);
	strlist_free(&annotator->columns);
	strlist_free(&annotator->functions);
	label_choices_free(&annotator->labels);
	free(annotator->cause);
}

/* One variant's profile, and the function's costs in it. */
struct annotated {
	const struct record *record;
	const struct record_capture *capture;
	char *name, *title; /* the profile's and the column's */
	struct profile *profile; /* NULL if no profile has lines of the function */
	size_t column;
	struct strlist functions; /* those that matched */
	struct line_cost files;
	struct source_texts texts;
};

static void annotated_free(struct annotated *found)
{
	free(found->name);
	free(found->title);
	profile_free(found->profile);
	strlist_free(&found->functions);
	line_cost_free(&found->files);
	source_texts_free(&found->texts);
	*found = (struct annotated){ found->record, found->capture };
}

static bool passes(struct annotator *annotator, enum stage stage, bool passed)
{
	annotator->furthest = stage > annotator->furthest ? stage : annotator->furthest;
	return passed;
}

/* Two variants may be sampled at different rates, so what the samples stand for is the default. */
static bool choose_column(struct annotator *annotator, const struct block *block,
			  struct annotated *found)
{
	const struct profile *profile = found->profile;
	const char *typed = annotator->request->column;
	found->column = profile->column_count > 1 && str_equal(profile->columns->name, "samples");
	for (size_t i = 0; typed && i < profile->column_count; i++) {
		choices_add(&annotator->columns, profile->columns[i].name);
		found->column = i;
		if (block_names_column(block, typed, profile->columns[i].name))
			return true;
	}
	return !typed;
}

static bool find_costs(struct annotator *annotator, const struct block *block,
		       struct annotated *found)
{
	const struct annotate_request *request = annotator->request;
	struct profile *profile = found->profile;
	if (!passes(annotator, STAGE_COLUMN, choose_column(annotator, block, found)) ||
	    !passes(annotator, STAGE_LABELS,
		    label_filter_apply(&request->filter, profile, &annotator->labels)))
		return false;
	AUTO_FREE bool *is_match =
		function_search(profile, request->function, &annotator->functions);
	if (!passes(annotator, STAGE_FUNCTION, is_match))
		return false;
	found->files = line_costs_of(profile, found->column, is_match);
	bool has_lines = false;
	for (size_t i = 0; i < profile->frame_count; i++) {
		const struct profile_frame *frame = &profile->frames[i];
		annotator->knows_file |= is_match[i] && frame->file && !frame->line;
		has_lines |= is_match[i] && frame->file && frame->line;
		if (is_match[i] && found->functions.count <= NAME_LIMIT &&
		    !strlist_contains(&found->functions, frame->function))
			strlist_add(&found->functions, frame->function);
	}
	const struct profile_column *column = &profile->columns[found->column];
	AUTO_FREE char *title = block_column_title(block, column->name);
	found->title =
		xasprintf("%s%s", title, column_remark(column->partial, column->upper_bound));
	return passes(annotator, STAGE_LINES, has_lines && found->files.count);
}

/* `name` is the profile's, or NULL for the first that has the function. False only at an error. */
static bool load(struct annotator *annotator, const char *name, struct annotated *found,
		 struct error *error)
{
	const struct record_capture *capture = found->capture;
	if (capture && capture->state != CAPTURE_SUMMARY_WRITTEN && !annotator->cause)
		annotator->cause = xasprintf("the %s lane gave no figures: %s", capture->lane,
					     capture_cause(capture));
	if (!capture || capture->state != CAPTURE_SUMMARY_WRITTEN)
		return true;
	AUTO_LANE_SUMMARY struct lane_summary *summary =
		stored_lane_summary(annotator->run->directory, capture, error);
	if (!summary)
		return false;
	EACH(entry, summary->profiles) {
		choices_add(&annotator->profiles, entry->name);
		if (!passes(annotator, STAGE_NAME, !name || key_equal(name, entry->name)))
			continue;
		found->profile = summary_profile_read(annotator->run->directory, entry, error);
		if (!found->profile)
			return false;
		found->name = xstrdup(entry->name);
		found->texts = (struct source_texts){ &annotator->request->sources,
						      &annotator->run->run_info, found->profile,
						      found->record->cwd };
		if (find_costs(annotator, &(struct block){ .summary = summary }, found))
			break;
		annotated_free(found);
	}
	return true;
}

static void print_heading(struct annotator *annotator, const struct annotated *found)
{
	const struct screen *screen = &annotator->target->results;
	AUTO_FREE char *workload = label_format(found->record->name, &found->record->params, NULL);
	AUTO_FREE char *part = label_filter_words(&annotator->request->filter);
	if (annotator->furthest == STAGE_SHOWN)
		screen_end_line(screen);
	annotator->furthest = STAGE_SHOWN;
	screen_print(screen, STYLE_BOLD, "%s", workload);
	screen_line(screen, STYLE_PLAIN, 0, "  lane %s, profile %s%s, by %s", found->capture->lane,
		    found->name, part, found->title);
	for (size_t i = 0; i < found->functions.count; i++) {
		AUTO_FREE char *printable = str_printable(found->functions.items[i]);
		AUTO_FREE char *name =
			display_cut_name(printable, screen->width ? screen->width - 2 : SIZE_MAX);
		screen_line(screen, STYLE_BOLD, 2, "%s",
			    i < NAME_LIMIT ? name : "and others that match");
	}
}

static size_t common_ending(const char *a, const char *b)
{
	size_t length = 0, a_length = strlen(a), b_length = strlen(b);
	while (length < a_length && length < b_length &&
	       a[a_length - 1 - length] == b[b_length - 1 - length])
		length++;
	return length;
}

/* Two builds lie in two trees, so a file is known by its name and the end of its path. */
static const struct line_cost *counterpart(const struct line_cost *file,
					   const struct line_cost *files)
{
	const char *path = file->frame->file;
	const struct line_cost *best = NULL;
	EACH(other, *files)
		if (str_equal(path_base(path), path_base(other->frame->file)) &&
		    (!best || common_ending(path, other->frame->file) >
				      common_ending(path, best->frame->file)))
			best = other;
	return best;
}

static const struct line_cost *partner(const struct line_cost *file, const struct annotated *own,
				       const struct annotated *other)
{
	const struct line_cost *found = counterpart(file, &other->files);
	if (!found && own->files.count == 1 && other->files.count == 1)
		return other->files.items; /* as old.c and new.c */
	return found && counterpart(found, &own->files) == file ? found : NULL;
}

static struct listing_side side_of(struct annotated *found, const struct line_cost *file)
{
	return (struct listing_side){ found->record->variant,
				      found->profile->columns[found->column].unit, file,
				      &found->texts };
}

static void note_side(struct annotator *annotator, const struct annotated *found)
{
	AUTO_FREE char *label = label_of_record(found->record);
	if (found->profile)
		caveat_groups_add_list(&annotator->caveats, label, found->capture->lane,
				       &found->capture->caveats, false);
	else if (found->capture && found->capture->state == CAPTURE_SUMMARY_WRITTEN)
		screen_line(&annotator->target->results, STYLE_WARN, 2,
			    "In %s, no cost was seen on its lines.", label);
	else
		screen_line(&annotator->target->results, STYLE_WARN, 2,
			    "In %s, this lane gave no figures.", label);
}

/* `second` is NULL for a lone variant. */
static void print_pair(struct annotator *annotator, struct annotated *first,
		       struct annotated *second)
{
	const struct screen *screen = &annotator->target->results;
	if (!first->profile && !(second && second->profile))
		return;
	print_heading(annotator, first->profile ? first : second);
	note_side(annotator, first);
	if (second)
		note_side(annotator, second);
	EACH(file, first->files) {
		const struct line_cost *other = second ? partner(file, first, second) : NULL;
		struct listing_side sides[2] = { side_of(first, file) };
		if (other)
			sides[1] = side_of(second, other);
		listing_print(screen, sides, other ? 2 : 1, &annotator->caveats);
	}
	for (size_t i = 0; second && i < second->files.count; i++) {
		struct listing_side side = side_of(second, &second->files.items[i]);
		if (!partner(side.file, second, first))
			listing_print(screen, &side, 1, &annotator->caveats);
	}
}

static bool annotate_lane(struct annotator *annotator, const struct record_list *variants,
			  const char *lane, struct error *error)
{
	CLEANUP(annotated_free)
	struct annotated first = { variants->items[0],
				   record_find_capture(variants->items[0], lane) };
	if (!load(annotator, annotator->request->profile, &first, error))
		return false;
	if (variants->count == 1)
		print_pair(annotator, &first, NULL);
	for (size_t i = 1; i < variants->count; i++) {
		CLEANUP(annotated_free)
		struct annotated second = { variants->items[i],
					    record_find_capture(variants->items[i], lane) };
		if (!load(annotator, first.profile ? first.name : annotator->request->profile,
			  &second, error))
			return false;
		print_pair(annotator, &first, &second);
	}
	return true;
}

/* Takes the records of one workload, and leaves the list empty. */
static bool annotate_workload(struct annotator *annotator, struct record_list *variants,
			      struct error *error)
{
	AUTO_RECORD_LIST struct record_list taken = *variants;
	*variants = (struct record_list){ 0 };
	AUTO_STRLIST struct strlist lanes = { 0 };
	EACH(record, taken)
		EACH(capture, (*record)->captures)
			if (selection_has_lane(annotator->target->selection, capture->lane) &&
			    !strlist_contains(&lanes, capture->lane))
				strlist_add(&lanes, capture->lane);
	EACH(lane, lanes)
		if (!annotate_lane(annotator, &taken, *lane, error))
			return false;
	return true;
}

static bool refuse(const struct annotator *annotator, struct error *error)
{
	const struct annotate_request *request = annotator->request;
	const char *where = annotator->run->directory;
	switch (annotator->furthest) {
	case STAGE_LANE:
		return error_set(error, "%s: %s", where,
				 annotator->cause
					 ? annotator->cause
					 : "there is no profile; run with a lane that records "
					   "stacks, as `profrun lanes` lists them");
	case STAGE_NAME:
		return choices_refuse(&annotator->profiles, where, "profile", request->profile,
				      error);
	case STAGE_COLUMN:
		return choices_refuse(&annotator->columns, where, "column", request->column, error);
	case STAGE_LABELS:
		return label_filter_refuse(&request->filter, &annotator->labels, where, error);
	case STAGE_FUNCTION:
		return function_refuse(request->function, &annotator->functions, where, error);
	default:
		if (annotator->knows_file)
			return error_set(
				error,
				"%s: these lanes give the cost of '%s' as a whole, and not by "
				"line; choose a lane that samples stacks or traces allocations",
				where, request->function);
		return error_set(error,
				 "%s: no cost is known by line for '%s'. If it has a cost, build "
				 "it with debug information (-g), and run it again",
				 where, request->function);
	}
}

static bool are_variants(const struct record *a, const struct record *b)
{
	AUTO_FREE char *first = label_format(a->name, &a->params, NULL);
	AUTO_FREE char *second = label_format(b->name, &b->params, NULL);
	return a->variant && b->variant && str_equal(first, second);
}

bool annotate_print(const struct view_target *target, struct stored_run *run,
		    const struct annotate_request *request, struct error *error)
{
	CLEANUP(annotator_free) struct annotator annotator = { target, request, run };
	AUTO_RECORD_LIST struct record_list variants = { 0 };
	for (struct record *next; !ferror(target->results.out) &&
				  (next = selection_next(target->selection, run, error));) {
		bool done = !variants.count || are_variants(variants.items[0], next) ||
			    annotate_workload(&annotator, &variants, error);
		*ARRAY_ADD(variants.items, variants.count) = next;
		if (!done)
			return false;
	}
	if (error->message || !annotate_workload(&annotator, &variants, error))
		return false;
	target_flush_caveats(target, &annotator.caveats, 0);
	return annotator.furthest == STAGE_SHOWN || refuse(&annotator, error);
}
