#include "core/compare/changes.h"

#include <math.h>

#include "core/compare/movers.h"
#include "lib/base/text.h"

/* CPU time explains a change in wall time if its movers make up this much of it. With less, waits
 * are asked, and with less than half of that it is not named at all. */
#define ENOUGH_OF_WALL 0.5
/* A profile of waits is one execution a side, and has no margin of its own. */
#define LEAST_OF_WALL 0.1

/* A profile that both sides have. It is read when it is first needed. */
struct profile_pair {
	const char *lane;
	const struct summary_profile *entries[2];
	struct profile *profiles[2];
	bool was_read;
};

struct explainer {
	struct pairing *pairing;
	struct caveat_list *caveats;
	struct profile_pair *items;
	size_t count;
};

static void explainer_free(struct explainer *explainer)
{
	EACH(pair, *explainer) {
		profile_free(pair->profiles[0]);
		profile_free(pair->profiles[1]);
	}
	free(explainer->items);
}

static void list_profiles(struct explainer *explainer)
{
	struct pairing *pairing = explainer->pairing;
	EACH(capture, pairing->candidate.record->captures) {
		const char *lane = capture->lane;
		const struct lane_summary *earlier = side_summary(&pairing->baseline, lane);
		const struct lane_summary *later = side_summary(&pairing->candidate, lane);
		if (!later || capture_has_failed_execution(capture) ||
		    capture_has_failed_execution(
			    record_find_capture(pairing->baseline.record, lane)))
			continue;
		EACH(after, later->profiles) {
			const struct summary_profile *before =
				summary_find_profile(earlier, after->name);
			if (before)
				*ARRAY_ADD(explainer->items, explainer->count) =
					(struct profile_pair){ lane, { before, after } };
		}
	}
}

static bool has_column(const struct summary_profile *entry, const char *name)
{
	EACH(column, entry->columns)
		if (str_equal(column->name, name))
			return true;
	return false;
}

/* The wall time of every thread has no direction, as an idle thread adds to it. */
static bool has_directed_column(const struct summary_profile *entry, const char *name)
{
	EACH(column, entry->columns)
		if (str_equal(column->name, name))
			return column->better != PROFRUN_NEUTRAL;
	return false;
}

static bool is_sampled(const struct profile_pair *pair)
{
	return has_column(pair->entries[1], "samples");
}

/* Whether both profiles can be read, and have the column. */
static bool open_column(struct explainer *explainer, struct profile_pair *pair, const char *column)
{
	const struct side *sides[] = { &explainer->pairing->baseline,
				       &explainer->pairing->candidate };
	if (!has_column(pair->entries[0], column) || !has_column(pair->entries[1], column))
		return false;
	AUTO_ERROR struct error error = { 0 };
	for (size_t i = 0; i < COUNT_OF(sides) && !pair->was_read && !error.message; i++)
		pair->profiles[i] =
			summary_profile_read(sides[i]->directory, pair->entries[i], &error);
	pair->was_read = true;
	if (error.message)
		caveat_add(explainer->caveats, "results_unreadable",
			   "The functions that moved cannot be listed: %s. Copy the run's whole "
			   "folder.",
			   error.message);
	for (size_t i = 0; i < COUNT_OF(sides); i++)
		if (!pair->profiles[i] || movers_find_column(pair->profiles[i], column) ==
						  pair->profiles[i]->column_count)
			return false;
	return true;
}

static double total_of(const struct profile_pair *pair, size_t side, const char *column)
{
	const struct profile *profile = pair->profiles[side];
	return (double)profile_total(profile, movers_find_column(profile, column));
}

static struct changes find_changes(const struct profile_pair *pair, const char *column,
				   const struct verdict_row *row, bool are_waits)
{
	struct movers_request request = {
		{ pair->profiles[0], pair->profiles[1] }, pair->lane, column, 0, are_waits
	};
	/* Where nothing is known to have changed, only a move that would count by itself is told.
	 */
	if (!verdict_is_change(row))
		request.least = total_of(pair, 0, column) * row->threshold;
	else if (are_waits)
		request.least = fabs(row->ratio - 1) * row->baseline_value * LEAST_OF_WALL;
	return movers_find(&request);
}

/* Of the profiles with a column of the row's name, the one whose totals come nearest to the row.
 * The others measure something else, such as the allocations of one pool. */
static const struct profile_pair *find_measure(struct explainer *explainer,
					       const struct verdict_row *row, bool with_sampled)
{
	const struct profile_pair *best = NULL;
	double least_gap = INFINITY;
	EACH(pair, *explainer) {
		if (!(row->lane ? str_equal(pair->lane, row->lane)
				: has_directed_column(pair->entries[1], row->metric)) ||
		    (is_sampled(pair) && !with_sampled) ||
		    !open_column(explainer, pair, row->metric))
			continue;
		double gap = fabs(total_of(pair, 0, row->metric) - row->baseline_value) +
			     fabs(total_of(pair, 1, row->metric) - row->candidate_value);
		if (gap < least_gap) {
			best = pair;
			least_gap = gap;
		}
	}
	return best;
}

/* That of a sampled profile, or NULL. */
static const char *cpu_time_column(const struct profile_pair *pair)
{
	if (!is_sampled(pair) || has_column(pair->entries[1], "wall_ns"))
		return NULL;
	EACH(column, pair->entries[1]->columns)
		if (str_equal(column->unit, "ns"))
			return column->name;
	return NULL;
}

static void explain_wall_time(struct explainer *explainer, struct verdict_row *row)
{
	EACH(pair, *explainer) {
		const char *column = cpu_time_column(pair);
		if (column && !row->changes.count && open_column(explainer, pair, column))
			row->changes = find_changes(pair, column, row, false);
	}
	if (!verdict_is_change(row))
		return;
	double explained = 0;
	EACH(change, row->changes)
		explained += change->difference / ((row->ratio - 1) * row->baseline_value);
	if (explained >= ENOUGH_OF_WALL)
		return;
	const struct profile_pair *waits = find_measure(explainer, row, true);
	if (waits || explained < ENOUGH_OF_WALL / 2)
		changes_free(&row->changes);
	if (waits)
		row->changes = find_changes(waits, row->metric, row, true);
}

static bool is_wall_time(const struct verdict_row *row)
{
	return !row->lane && !row->benchmark && str_equal(row->metric, "wall_ns");
}

static bool may_have_moved(const struct verdict_row *row)
{
	return row->verdict != VERDICT_SAME && !isnan(row->ratio);
}

void changes_explain(struct pairing *pairing, struct verdict_rows rows, struct caveat_list *caveats)
{
	CLEANUP(explainer_free) struct explainer explainer = { pairing, caveats };
	list_profiles(&explainer);
	bool has_wall_time = false;
	EACH(row, rows)
		has_wall_time |= is_wall_time(row) && !isnan(row->ratio);
	EACH(row, rows) {
		if (!may_have_moved(row))
			continue;
		if (is_wall_time(row))
			explain_wall_time(&explainer, row);
		if (!row->lane)
			continue;
		/* A sampled profile is told once, under the wall time if there is one. */
		bool with_sampled = verdict_is_change(row) ||
				    (!has_wall_time && !str_equal(row->metric, "samples"));
		const struct profile_pair *pair = find_measure(&explainer, row, with_sampled);
		if (pair)
			row->changes = find_changes(pair, row->metric, row, false);
	}
}
