#include "core/compare/layouts.h"

#include <math.h>

#include "core/catalog/catalog.h"
#include "lib/base/text.h"

/* A change that is surely larger than this factor is not put down to layout. Layouts of SQLite
 * differ by up to a quarter. */
#define LAYOUT_REACH 1.4
/* A check may end once it has ruled out a change of this many thresholds. */
#define CHECK_THRESHOLDS 3
/* A time or a rate of this many digits does not come out the same in every execution. */
#define FINE_FIGURE 1000

static bool is_wall(const struct verdict_row *row)
{
	return !row->lane && !row->benchmark && str_equal(row->metric, "wall_ns");
}

static bool is_count(const struct verdict_row *row)
{
	return !*row->unit && row->low == row->high && row->baseline_value >= FINE_FIGURE;
}

/* A time or a rate of the timed executions, whose ratio is within the reach of layout. */
static bool could_be_layout(const struct verdict_row *row)
{
	return row->paired && !row->lane && !str_equal(row->unit, "bytes") && !is_count(row) &&
	       row->better != PROFRUN_NEUTRAL && (!row->doubt || row->doubt == DOUBT_NOISE) &&
	       row->low <= LAYOUT_REACH && row->high >= 1 / LAYOUT_REACH;
}

/* As in the timed rounds, wall time decides where none of their figures is gated. */
static bool decides(const struct verdict_row *row, bool any_gated)
{
	return any_gated ? row->gated : is_wall(row);
}

static bool has_gated(struct verdict_rows rows)
{
	EACH(row, rows)
		if (row->gated)
			return true;
	return false;
}

/* A difference that is certain but has no verdict may be a regression that layout half hides. */
static bool is_in_question(const struct verdict_row *row)
{
	return could_be_layout(row) && row->verdict != VERDICT_SAME &&
	       (verdict_is_change(row) || row->low > 1 || row->high < 1);
}

static struct verdict_rows judge_builds(struct pairings pairings, double error_rate)
{
	struct verdict_rows rows = { 0 };
	EACH(pairing, pairings) {
		pairing->first_row = rows.count;
		pairing_add_timed(pairing, &rows);
		pairing->end_row = rows.count;
	}
	verdict_decide(&rows, error_rate);
	return rows;
}

static enum layout_need need_of(const struct verdict_row *row, bool any_gated)
{
	if (!could_be_layout(row))
		return LAYOUTS_NEEDLESS;
	if (!decides(row, any_gated))
		return verdict_is_change(row) ? LAYOUTS_TO_MENTION : LAYOUTS_NEEDLESS;
	return row->verdict == VERDICT_SAME || is_in_question(row) ? LAYOUTS_TO_RUN
								   : LAYOUTS_IF_QUICK;
}

enum layout_need layouts_need(struct pairings pairings, size_t which, double error_rate)
{
	AUTO_VERDICT_ROWS struct verdict_rows all = judge_builds(pairings, error_rate);
	struct verdict_rows rows = pairing_own_rows(&pairings.items[which], all);
	bool any_gated = has_gated(all);
	enum layout_need most = LAYOUTS_NEEDLESS;
	EACH(row, rows) {
		enum layout_need need = need_of(row, any_gated);
		most = need > most ? need : most;
	}
	return most;
}

static const char *obstacle_of(const struct pairing *pairing)
{
	const struct record_layouts *before = pairing->baseline.record->layouts,
				    *after = pairing->candidate.record->layouts;
	return after && after->obstacle ? after->obstacle : before ? before->obstacle : NULL;
}

static struct sample sample_of(const struct side *side, const char *metric)
{
	const struct record_layouts *layouts = side->record->layouts;
	return sample_copy(layouts ? number_list_map_find(&layouts->metrics, metric) : NULL);
}

/* A row that has no layouts gets a doubt, which keeps it out of the test. */
static struct verdict_row measure_across(const struct pairing *pairing,
					 const struct verdict_row *built)
{
	const struct record_layouts *layouts = pairing->candidate.record->layouts;
	if (!layouts || obstacle_of(pairing) || !could_be_layout(built))
		return (struct verdict_row){ .doubt = DOUBT_NOT_MEASURED };
	struct verdict_row row = *built;
	row.verdict = VERDICT_INCONCLUSIVE;
	row.doubt = DOUBT_NONE;
	row.share = layouts->error_share > 0 && layouts->error_share < 1 ? layouts->error_share : 1;
	AUTO_FREE char *metric = verdict_full_metric(built);
	struct sample before = sample_of(&pairing->baseline, metric);
	struct sample after = sample_of(&pairing->candidate, metric);
	verdict_measure(&row, before, after);
	free(before.values);
	free(after.values);
	return row;
}

/* Those of `across` that were tested. */
static bool has_layouts(const struct verdict_row *across)
{
	return !across->doubt || verdict_needs_more_runs(across);
}

/* Whether the layouts leave no reason to doubt two builds that did not differ. */
static bool passes_check(const struct verdict_row *across, const struct verdict_row *built)
{
	double reach = CHECK_THRESHOLDS * built->threshold;
	return !is_in_question(built) && verdict_needs_more_runs(across) &&
	       fabs(across->ratio - 1) <= built->threshold && across->low >= 1 - reach &&
	       across->high <= 1 + reach;
}

/* The test of one among many gated figures is stricter than its interval. Layouts that fail it,
 * but put the whole interval past the threshold, are no reason to take a verdict back. */
static bool leans_as_built(const struct verdict_row *across, const struct verdict_row *built)
{
	return across->doubt && verdict_is_change(built) &&
	       (built->ratio > 1 ? across->low > 1 + built->threshold
				 : across->high < 1 - built->threshold);
}

static bool settles(const struct verdict_row *across, const struct verdict_row *built)
{
	return (!across->doubt || across->doubt == DOUBT_NOISE) &&
	       across->candidate_runs >= FEWEST_LAYOUTS && !passes_check(across, built) &&
	       !leans_as_built(across, built);
}

static void settle_row(struct verdict_row *row, const struct verdict_row *across)
{
	bool tested = has_layouts(across);
	if (!tested && !verdict_is_change(row))
		return;
	struct row_layouts layouts = {
		.present = true,
		.settled = settles(across, row),
		.count = tested ? across->candidate_runs : 0,
		.ratio = tested ? across->ratio : NAN,
		.low = tested ? across->low : NAN,
		.high = tested ? across->high : NAN,
		.built_ratio = row->ratio,
		.built_verdict = row->verdict,
	};
	if (layouts.settled)
		*row = *across;
	row->layouts = layouts;
}

/* One row for each of `rows`, decided across the layouts. The caller frees the array. */
static struct verdict_row *judge_layouts(struct pairings pairings, struct verdict_rows rows,
					 double error_rate)
{
	struct verdict_row *across = xcalloc(rows.count + 1, sizeof *across);
	EACH(pairing, pairings)
		for (size_t i = pairing->first_row; i < pairing->end_row; i++)
			across[i] = measure_across(pairing, &rows.items[i]);
	verdict_decide(&(struct verdict_rows){ across, rows.count }, error_rate);
	return across;
}

void layouts_settle(struct pairings pairings, struct verdict_rows rows, double error_rate)
{
	bool any = false;
	EACH(pairing, pairings)
		any |= pairing->candidate.record->layouts != NULL;
	if (!any)
		return;
	AUTO_FREE struct verdict_row *across = judge_layouts(pairings, rows, error_rate);
	EACH(pairing, pairings)
		for (size_t i = pairing->first_row; i < pairing->end_row; i++)
			if (pairing->candidate.record->layouts && could_be_layout(&rows.items[i]))
				settle_row(&rows.items[i], &across[i]);
}

bool layouts_have_verdicts(struct pairings pairings, double error_rate)
{
	AUTO_VERDICT_ROWS struct verdict_rows rows = judge_builds(pairings, error_rate);
	AUTO_FREE struct verdict_row *across = judge_layouts(pairings, rows, error_rate);
	bool any_gated = has_gated(rows);
	for (size_t i = 0; i < rows.count; i++)
		if (decides(&rows.items[i], any_gated) && verdict_needs_more_runs(&across[i]) &&
		    !passes_check(&across[i], &rows.items[i]))
			return false;
	return true;
}

void layouts_add_caveat(const struct pairing *pairing, const struct verdict_row *row,
			struct caveat_list *caveats)
{
	if (!row->layouts.present || row->layouts.settled || !verdict_is_change(row) ||
	    !(row->gated || is_wall(row)))
		return;
	AUTO_FREE char *metric = verdict_full_metric(row);
	const char *why = obstacle_of(pairing);
	if (!why)
		why = row->layouts.count ? "too few layouts were timed. Raise `max_time`, or set "
					   "`layouts` to a larger number"
					 : "no other layouts were timed for it. Gate it, or set "
					   "`layouts` to a number";
	caveat_add(caveats, "layout_not_ruled_out",
		   "The change in %s is small enough to come from where the linker put the code. "
		   "That was not ruled out, because %s.",
		   metric, why);
}
