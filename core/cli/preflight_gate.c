/* What a catalog alone shows about its gates and budgets. The comparison would say most of it too,
 * but only when the hours have been spent. */
#include <string.h>

#include "core/cli/cli.h"
#include "core/cli/preflight.h"
#include "core/compare/gate.h"
#include "core/run/bench_table.h"
#include "lib/base/text.h"
#include "lib/stats/rank.h"

static bool names_lane(const struct workload_spec *spec, const char *name)
{
	for (size_t i = 0; i < spec->lane_count; i++) {
		const char *lane = spec->lanes[i].lane->name;
		if (str_starts(name, lane) && name[strlen(lane)] == '.')
			return true;
	}
	return false;
}

/* The direction of KEY or ROW.KEY of the workload's own rows, where its name or the catalog gives
 * one. `is_stated` tells whether the catalog does. */
static enum profrun_better own_direction(const struct workload_spec *spec, const char *name,
					 bool *is_stated)
{
	const char *dot = strrchr(name, '.'), *key = dot ? dot + 1 : name;
	const char *stated = pairs_get(&spec->better, name);
	stated = stated ? stated : pairs_get(&spec->better, key);
	*is_stated = stated != NULL;
	return stated ? better_from_name(stated) : key_meaning_of(key).better;
}

static double threshold_of(const struct workload_spec *spec, const char *name)
{
	EACH(rule, spec->thresholds)
		if (str_equal(rule->metric, name))
			return rule->value;
	return spec->threshold;
}

/* Why the gate on a figure of the timed executions can never fail, however many there are; or NULL.
 */
static char *fault_of_metric(const struct workload_spec *spec, const char *name)
{
	if (str_equal(name, "wall_ns") && spec->stop_after_ns)
		return xstrdup(
			"stop_after sets the wall time, so the gate on wall_ns can never fail. "
			"Gate user_ns, or one of the workload's own figures");
	if (timing_figure_named(name))
		return NULL;
	bool is_stated;
	enum profrun_better better = own_direction(spec, name, &is_stated);
	if (is_stated && better == PROFRUN_NEUTRAL)
		return xasprintf("%.80s is neutral, so its gate can never fail. Set `better` to "
				 "higher or lower for it",
				 name);
	if (better == PROFRUN_HIGHER && threshold_of(spec, name) >= 1)
		return xasprintf(
			"%.80s cannot fall by more than 100%%, so its gate can never fail. "
			"Lower its threshold",
			name);
	return NULL;
}

/* NULL if there is none. Without variants, it is not known how the workload will be compared, and
 * `is_certain` is only set for a fault that holds in every way. */
static char *fault_of_gate(const struct catalog *catalog, const struct workload_spec *spec,
			   bool *is_certain)
{
	bool has_variants = catalog->variant_count > 1;
	size_t timed = !spec->has_gate && has_variants && (spec->runs || !spec->lane_count);
	*is_certain = true;
	EACH(name, spec->gate) {
		char *fault = names_lane(spec, *name) ? NULL : fault_of_metric(spec, *name);
		if (fault)
			return fault;
		timed += !names_lane(spec, *name);
	}
	size_t comparisons = has_variants ? catalog->workload_count / catalog->variant_count *
						    (catalog->variant_count - 1)
					  : catalog->workload_count;
	if (!timed || spec->runs == RUNS_UNSET)
		return NULL;
	double error_rate = VERDICT_ERROR_RATE / (double)(comparisons * timed);
	size_t needed = stats_pairs_needed(error_rate);
	bool gates_a_lane = timed < spec->gate.count;
	if ((size_t)spec->runs >= needed || (!has_variants && gates_a_lane && spec->runs == 0))
		return NULL;
	*is_certain = has_variants || (!gates_a_lane &&
				       (size_t)spec->runs < stats_unpaired_runs_needed(error_rate));
	return xasprintf(
		"with `runs` at %d, no slowdown can fail its gate. Give at least %zu "
		"(comparisons in this run: %zu), leave `runs` out, or set the gate to none",
		(int)spec->runs, needed, comparisons);
}

static void report(const struct catalog *catalog, const struct workload_spec *spec,
		   enum log_level level, const char *message)
{
	if (spec->line)
		cli_log(level, "%s:%u:%u: workload '%.80s': %s", catalog->path, spec->line,
			spec->column, spec->name, message);
	else
		cli_log(level, "%s", message);
}

static bool has_floor(const struct workload_spec *spec, const char *metric)
{
	EACH(rule, spec->budgets)
		if (rule->at_least && str_equal(rule->metric, metric))
			return true;
	return false;
}

static void check_ceilings(const struct catalog *catalog, const struct workload_spec *spec)
{
	EACH(rule, spec->budgets) {
		bool is_stated;
		if (names_lane(spec, rule->metric) || timing_figure_named(rule->metric) ||
		    own_direction(spec, rule->metric, &is_stated) != PROFRUN_HIGHER ||
		    has_floor(spec, rule->metric))
			continue;
		AUTO_FREE char *message = xasprintf(
			"higher is better for %.80s, but its budget is a ceiling, which no "
			"slowdown breaks. For a floor, write {at_least: %g}",
			rule->metric, rule->value);
		report(catalog, spec, LOG_LEVEL_WARNING, message);
	}
}

bool preflight_check_gates(const struct catalog *catalog, bool refuses)
{
	bool was_told = false, is_refused = false;
	for (size_t i = 0; i < catalog->workload_count && !is_refused; i++) {
		const struct workload_spec *spec = catalog->workloads[i].spec;
		if (i && spec == catalog->workloads[i - 1].spec)
			continue;
		check_ceilings(catalog, spec);
		bool is_certain;
		AUTO_FREE char *fault = fault_of_gate(catalog, spec, &is_certain);
		is_refused = fault && is_certain && refuses;
		if (fault && (is_refused || !was_told))
			report(catalog, spec, is_refused ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING,
			       fault);
		was_told |= fault != NULL;
	}
	return !is_refused;
}
