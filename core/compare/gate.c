#include "core/compare/gate.h"

#include <string.h>

#include "lib/base/text.h"

const struct timing_figure *timing_figure_named(const char *name)
{
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++)
		if (str_equal(name, timing_figures[i].name))
			return &timing_figures[i];
	return NULL;
}

bool metric_is_named(const char *name, const char *lane, const char *benchmark, const char *metric)
{
	const char *owner = lane ? lane : benchmark;
	if (owner && str_starts(name, owner) && name[strlen(owner)] == '.' &&
	    key_equal(name + strlen(owner) + 1, metric))
		return true;
	/* A timing figure's name means that figure alone, whatever keys the workload reports. */
	return !lane && str_equal(name, metric) && !(benchmark && timing_figure_named(name));
}

static bool names_row(const char *name, const struct verdict_row *row)
{
	return metric_is_named(name, row->lane, row->benchmark, row->metric);
}

void gate_apply(const struct strlist *gate, const struct record *thresholds,
		struct verdict_row *row)
{
	if (gate) {
		row->gated = false;
		EACH(name, *gate)
			row->gated |= names_row(*name, row);
	}
	row->threshold = thresholds->threshold;
	EACH(rule, thresholds->thresholds)
		if (names_row(rule->name, row))
			row->threshold = rule->value;
	if (!(row->threshold >= 0))
		row->threshold = VERDICT_DEFAULT_THRESHOLD;
}

bool gate_has_row(struct verdict_rows rows, const char *name)
{
	EACH(row, rows)
		if (names_row(name, row))
			return true;
	return false;
}

void gate_release_replaced(struct verdict_rows rows)
{
	bool gates_own_figure = false, gates_count = false;
	EACH(row, rows) {
		gates_own_figure |= row->gated && row->benchmark;
		gates_count |= row->gated && row->lane;
	}
	EACH(row, rows)
		if ((row->doubt == DOUBT_SELF_TIMED && gates_own_figure) ||
		    (row->doubt == DOUBT_STOPPED && (gates_own_figure || gates_count)))
			row->gated = false;
}
