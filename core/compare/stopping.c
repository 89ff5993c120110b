#include "core/compare/stopping.h"

#include <math.h>

#include "core/compare/checkpoints.h"
#include "lib/base/text.h"
#include "lib/stats/rank.h"

void pairings_free(struct pairings *pairings)
{
	EACH(pairing, *pairings)
		pairing_free(pairing);
	free(pairings->items);
}

/* With no lane, the rows of the timed executions. */
static struct verdict_rows judge(struct pairings pairings, const char *lane, double error_rate)
{
	struct verdict_rows rows = { 0 };
	EACH(pairing, pairings)
		if (lane)
			pairing_add_lane(pairing, lane, &rows);
		else
			pairing_add_timed(pairing, &rows);
	verdict_decide(&rows, error_rate);
	return rows;
}

bool stopping_timed_has_verdicts(struct pairings pairings, double error_rate)
{
	AUTO_VERDICT_ROWS struct verdict_rows rows = judge(pairings, NULL, error_rate);
	bool any_gated = false, gate_open = false, wall_open = false;
	EACH(row, rows) {
		any_gated |= row->gated;
		gate_open |= row->gated && verdict_needs_more_runs(row);
		wall_open |= str_equal(row->metric, "wall_ns") && verdict_needs_more_runs(row);
	}
	return any_gated ? !gate_open : !wall_open;
}

int64_t stopping_timed_fewest(struct pairings pairings, double error_rate, double share)
{
	AUTO_VERDICT_ROWS struct verdict_rows rows = judge(pairings, NULL, error_rate);
	double least = error_rate / (double)pairings.count;
	EACH(row, rows)
		if (row->error_rate > 0)
			least = fmin(least, row->error_rate);
	return (int64_t)stats_pairs_needed(least * share);
}

struct rounds_due stopping_lane_rounds(struct pairings pairings, const char *lane,
				       double error_rate, int64_t done)
{
	AUTO_VERDICT_ROWS struct verdict_rows rows = judge(pairings, lane, error_rate);
	struct rounds_due due = { 0 };
	bool all_same = true, any_open = false;
	double part = 0;
	EACH(row, rows) {
		/* A second execution shows whether a count that changed does repeat. */
		if (row->exact && verdict_is_change(row))
			due.fewest = due.wanted = 2;
		if (row->error_rate > 0) {
			part = row->error_rate;
			all_same &= row->verdict == VERDICT_SAME;
			any_open |= verdict_needs_more_runs(row);
		}
	}
	if (part == 0 || all_same)
		return due;
	while ((size_t)due.fewest < stats_pairs_needed(part * checkpoint_lane_share(due.fewest)))
		due.fewest++;
	/* Before the first look only `same` ends the rounds, as that cannot raise a false alarm. */
	if (done < due.fewest)
		due.wanted = due.fewest;
	else if (any_open || done < FIRST_CHECKPOINT)
		due.wanted = checkpoint_next_of_lane(done);
	return due;
}
