#include "core/bisect/moved_lines.h"

#include <math.h>
#include <string.h>

#include "core/compare/movers.h"
#include "core/record/stored_run.h"
#include "core/view/profile/ranking.h"
#include "core/view/source/source_text.h"
#include "lib/base/file.h"

#define LEAST_OF_FUNCTION 0.1
enum { FUNCTION_LIMIT = 3, LINE_LIMIT = 3 };

static double difference(const struct moved_line *line)
{
	return line->values[1] - line->values[0];
}

static int by_movement(const void *left, const void *right)
{
	double a = fabs(difference(left)), b = fabs(difference(right));
	return (a < b) - (a > b);
}

static struct moved_line *enter(struct moved_lines *lines, const char *file, const char *text)
{
	EACH(line, *lines)
		if (str_equal(line->text, text) && str_equal(line->file, file))
			return line;
	struct moved_line *line = ARRAY_ADD(lines->items, lines->count);
	*line = (struct moved_line){ .file = xstrdup(file), .text = xstrdup(text) };
	return line;
}

/* Gives the function's own cost on the lines that could be read. */
static double add_costs(struct moved_lines *lines, struct source_texts *texts, size_t side,
			const struct change *change)
{
	const struct profile *profile = texts->profile;
	size_t column = movers_find_column(profile, change->column);
	size_t samples = movers_find_column(profile, "samples");
	AUTO_FREE bool *is_runtime = profile_runtime_frames(profile);
	double total = 0;
	for (size_t i = 0; column < profile->column_count && i < profile->stack_count; i++) {
		const struct profile_stack *stack = &profile->stacks[i];
		if (!stack->depth || !stack->values[column])
			continue;
		const struct profile_frame *frame =
			&profile->frames[stack->frames[stack_site_index(stack, is_runtime)]];
		AUTO_FREE char *function = movers_stable_name(frame->function);
		if (!frame->file || !str_equal(function, change->function))
			continue;
		const char *text = source_line(source_texts_get(texts, frame->file), frame->line);
		if (!text)
			continue;
		struct moved_line *line =
			enter(lines, path_base(frame->file), text + strspn(text, " "));
		double value = (double)stack->values[column];
		line->change = change;
		line->line = frame->line;
		if (!side)
			line->old_line = frame->line;
		line->values[side] += value;
		if (samples < profile->column_count && stack->values[samples])
			line->variance += value * value / (double)stack->values[samples];
		total += value;
	}
	return total;
}

/* Whether this profile is the one in which the function moved, and its lines account for that. */
static bool add_side(struct moved_lines *lines, const struct stored_run *run,
		     const struct summary_profile *entry, size_t side, const struct change *change)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_PROFILE struct profile *profile =
		entry ? summary_profile_read(run->directory, entry, &error) : NULL;
	const struct source_search search = { 0 };
	CLEANUP(source_texts_free)
	struct source_texts texts = { &search, &run->run_info, profile };
	double expected = side ? change->candidate_value : change->baseline_value;
	return profile && fabs(add_costs(lines, &texts, side, change) - expected) <=
				  fabs(change->difference) / 4;
}

/* Where the earlier commit had that line, going by the nearest one that both have. */
static int64_t old_place_of(const struct moved_lines *lines, const struct moved_line *line)
{
	int64_t shift = 0, nearest = INT64_MAX;
	EACH(both, *lines) {
		int64_t distance = llabs((int64_t)both->line - line->line);
		if (both->values[0] && both->values[1] && distance < nearest &&
		    str_equal(both->file, line->file)) {
			nearest = distance;
			shift = (int64_t)both->line - both->old_line;
		}
	}
	return line->line - shift;
}

/* A line that was edited moved by what it costs more than the one that it replaced. */
static void join_edited(struct moved_lines *lines)
{
	EACH(new, *lines) {
		int64_t place = new->values[0] ? 0 : old_place_of(lines, new);
		EACH(old, *lines) {
			if (old->values[1] || !old->values[0] || old->old_line != place ||
			    !str_equal(old->file, new->file))
				continue;
			new->old_line = old->old_line;
			new->values[0] = old->values[0];
			new->variance += old->variance;
			old->values[0] = 0;
		}
	}
}

static void keep_largest(struct moved_lines *kept, struct moved_lines *all,
			 const struct change *change)
{
	qsort(all->items, all->count, sizeof *all->items, by_movement);
	size_t limit = kept->count + LINE_LIMIT;
	EACH(line, *all) {
		if (kept->count == limit ||
		    difference(line) / change->difference < LEAST_OF_FUNCTION ||
		    fabs(difference(line)) < 3 * sqrt(line->variance))
			continue;
		*ARRAY_ADD(kept->items, kept->count) = *line;
		line->file = line->text = NULL;
	}
}

static struct lane_summary *summary_of(const struct commit_comparison *comparison, size_t side,
				       const char *lane)
{
	AUTO_ERROR struct error error = { 0 };
	const struct record_capture *capture =
		record_find_capture(comparison->records.items[side], lane);
	return capture ? stored_lane_summary(comparison->directory, capture, &error) : NULL;
}

static void add_function(struct moved_lines *kept, const struct commit_comparison *comparison,
			 const struct stored_run *run, const struct change *change)
{
	AUTO_LANE_SUMMARY struct lane_summary *before = summary_of(comparison, 0, change->lane);
	AUTO_LANE_SUMMARY struct lane_summary *after = summary_of(comparison, 1, change->lane);
	if (!before || !after)
		return;
	EACH(entry, after->profiles) {
		CLEANUP(moved_lines_free) struct moved_lines all = { 0 };
		if (add_side(&all, run, summary_find_profile(before, entry->name), 0, change) &&
		    add_side(&all, run, entry, 1, change) && all.count) {
			join_edited(&all);
			keep_largest(kept, &all, change);
			return;
		}
	}
}

struct moved_lines moved_lines_find(const struct commit_comparison *comparison,
				    const struct changes *changes)
{
	struct moved_lines kept = { 0 };
	AUTO_ERROR struct error error = { 0 };
	AUTO_STORED_RUN struct stored_run run = { 0 };
	if (changes->count && stored_run_open(&run, comparison->directory, &error))
		for (size_t i = 0; i < changes->count && i < FUNCTION_LIMIT; i++)
			add_function(&kept, comparison, &run, &changes->items[i]);
	return kept;
}

void moved_lines_free(struct moved_lines *lines)
{
	EACH(line, *lines) {
		free(line->file);
		free(line->text);
	}
	free(lines->items);
	*lines = (struct moved_lines){ 0 };
}
