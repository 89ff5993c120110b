#include "core/compare/objections.h"

#include <string.h>

#include "lib/base/text.h"
#include "lib/stats/rank.h"

enum { NAMED_LIMIT = 10 };

static char *describe_ending(const struct side *side)
{
	const char *failure = json_get_string(json_get(side->record, "failure"), "message");
	int64_t code = json_get_int(side->record, "exit_code", -1);
	if (failure)
		return xasprintf("in '%s' %s", side->name, failure);
	if (record_is_ok(side->record) && code >= 0)
		return xasprintf("'%s' exited with status %d", side->name, (int)code);
	return xasprintf("'%s' is %s", side->name,
			 json_get_string_or(side->record, "status", "unknown"));
}

static bool differ(const json_object *a, const json_object *b, const char *key)
{
	return json_get(a, key) && json_get(b, key) &&
	       !json_object_equal(json_get(a, key), json_get(b, key));
}

/* As JSON text, with {scratch} back in the place of a path that no two runs share. */
static char *portable_text(const json_object *record, const char *key)
{
	AUTO_FREE char *scratch = xstrdup(json_line(json_get(record, "scratch")));
	size_t length = strlen(scratch);
	const char *rest = json_line(json_get(record, key));
	struct text text = { 0 };
	if (scratch[0] == '"' && length > 2) {
		scratch[length - 1] = '\0';
		for (const char *at; (at = strstr(rest, scratch + 1)); rest = at + length - 2)
			text_addf(&text, "%.*s{scratch}", (int)(at - rest), rest);
	}
	text_add(&text, rest);
	return text_take(&text);
}

static bool differ_but_for_scratch(const json_object *a, const json_object *b, const char *key)
{
	if (!differ(a, b, key))
		return false;
	AUTO_FREE char *first = portable_text(a, key), *second = portable_text(b, key);
	return !str_equal(first, second);
}

static void compare_behaviour(const struct pairing *pairing, json_object *holder)
{
	const json_object *before = pairing->baseline.record, *after = pairing->candidate.record;
	if (differ(before, after, "status") || differ(before, after, "exit_code")) {
		AUTO_FREE char *first = describe_ending(&pairing->baseline);
		AUTO_FREE char *second = describe_ending(&pairing->candidate);
		record_add_caveat(holder, "exit_differs",
				  "The two sides exit differently: %s, and %s. A side that stops "
				  "early has not won; make both do the same work.",
				  first, second);
	} else if (record_is_ok(after) && differ(before, after, "stdout_crc32")) {
		record_add_caveat(holder, "output_differs",
				  "'%s' and '%s' print different output, so they may not do the "
				  "same work. Compare their stdout.txt before you trust a gain.",
				  pairing->baseline.name, pairing->candidate.name);
	}
	if (!pairing->paired && (differ_but_for_scratch(before, after, "argv") ||
				 differ_but_for_scratch(before, after, "env")))
		record_add_caveat(holder, "command_differs",
				  "The two runs gave it different commands or variables. Check in "
				  "each result.json that they ask for the same work.");
}

static void name_lone_benchmarks(const struct side *side, const struct side *other,
				 json_object *holder)
{
	AUTO_JSON json_object *others = side_benchmarks(other);
	AUTO_STRLIST struct strlist names = { 0 };
	JSON_EACH(row, json_get(json_get(side->record, "benchmarks"), "rows")) {
		const char *name = json_get_string_or(row, "name", "");
		if (!json_get(others, name) && names.count <= NAMED_LIMIT)
			strlist_add(&names, names.count < NAMED_LIMIT ? name : "and more");
	}
	AUTO_FREE char *list = strlist_join(&names, ", ");
	if (names.count && record_is_ok(other->record))
		record_add_caveat(holder, "benchmark_on_one_side",
				  "Only '%s' reports %s. Give a benchmark the same name on both "
				  "sides to compare it.",
				  side->name, list);
}

static void check_capture(struct side *side, const struct side *other, const char *lane,
			  json_object *holder)
{
	json_object *capture = record_capture(side->record, lane);
	json_object *opposite = record_capture(other->record, lane);
	if (!record_capture_is_usable(capture)) {
		record_add_caveat(holder, "lane_not_compared",
				  "The %s lane is not compared, as '%s' has no usable figures from "
				  "it (%s). Nothing of it can fail the gate until both sides do.",
				  lane, side->name,
				  capture ? json_get_string_or(capture, "caveat_kind", "no cause")
					  : "it was not run");
		return;
	}
	if (!side_summary(side, lane))
		record_add_caveat(holder, "results_unreadable",
				  "The %s lane's summary cannot be read for '%s', so less is "
				  "compared. Copy the run's whole folder.",
				  lane, side->name);
	JSON_EACH(caveat, json_get(capture, "caveats")) {
		const char *kind = json_get_string_or(caveat, "kind", "");
		if (record_capture_is_usable(opposite) && !capture_has_caveat(opposite, kind))
			record_add_caveat(holder, "evidence_differs",
					  "The %s lane has the caveat %s for '%s' alone, so a "
					  "change may lie in what it could see. Mend that first.",
					  lane, kind, side->name);
	}
}

static void compare_captures(struct pairing *pairing, const char *lane, json_object *holder)
{
	json_object *before = record_capture(pairing->baseline.record, lane);
	json_object *after = record_capture(pairing->candidate.record, lane);
	check_capture(&pairing->baseline, &pairing->candidate, lane, holder);
	check_capture(&pairing->candidate, &pairing->baseline, lane, holder);
	if (!pairing->paired &&
	    (differ(before, after, "options") || differ(before, after, "lane_version") ||
	     differ(before, after, "tool_version")))
		record_add_caveat(
			holder, "lane_differs",
			"The %s lane's options or versions differ between the runs, which "
			"can change its figures. Record the baseline again.",
			lane);
}

void objections_to_pairing(struct pairing *pairing, json_object *holder)
{
	const json_object *records[] = { pairing->baseline.record, pairing->candidate.record };
	compare_behaviour(pairing, holder);
	name_lone_benchmarks(&pairing->baseline, &pairing->candidate, holder);
	name_lone_benchmarks(&pairing->candidate, &pairing->baseline, holder);
	for (size_t i = 0; i < COUNT_OF(records); i++)
		JSON_EACH(capture, json_get(records[i], "captures"))
			compare_captures(pairing, json_get_string_or(capture, "kind", ""), holder);
}

void objections_to_count(const struct pairing *pairing, const struct verdict_row *row,
			 json_object *holder)
{
	const char *before = json_get_string(pairing->baseline.record, "scratch");
	const char *after = json_get_string(pairing->candidate.record, "scratch");
	if (before && after && strlen(before) != strlen(after) && row->gated && row->exact &&
	    !row->doubt && row->baseline_value != row->candidate_value)
		record_add_caveat(
			holder, "scratch_differs",
			"The paths of {scratch} differ in length, which alone moves exact "
			"counts a little. Record both runs in folders whose full paths are "
			"equally long.");
}

void objections_to_metric(const json_object *record, const char *name, json_object *holder)
{
	JSON_EACH(capture, json_get(record, "captures")) {
		const char *lane = json_get_string_or(capture, "kind", "");
		AUTO_FREE char *prefix = xasprintf("%s.", lane);
		AUTO_STRLIST struct strlist given = { 0 };
		bool is_given = false;
		JSON_EACH_MEMBER(metric, json_get(capture, "metrics")) {
			is_given |= metric_is_named(name, lane, NULL, JSON_KEY(metric));
			if (given.count <= NAMED_LIMIT)
				strlist_add(&given, given.count < NAMED_LIMIT ? JSON_KEY(metric)
									      : "and more");
		}
		AUTO_FREE char *list = strlist_join(&given, ", ");
		if (json_get(json_get(capture, "metrics"), name))
			record_add_caveat(
				holder, "metric_not_found",
				"Nothing is named %s alone. For the lane's metric, write %s%s.",
				name, prefix, name);
		else if (str_starts(name, prefix) && given.count && !is_given)
			record_add_caveat(
				holder, "metric_not_found",
				"The %s lane gave no metric %s. Name one that it gave: %s.", lane,
				name + strlen(prefix), list);
	}
}

static void explain_blind_gate(const struct verdict_row *row, const char *metric,
			       json_object *holder)
{
	static const char *const causes[] = {
		[DOUBT_NO_DIRECTION] =
			"it changed, but neither direction is known to be worse. Set "
			"`better` for it, or gate another metric",
		[DOUBT_NEGATIVE] = "it has negative values, which give no ratio. Give it a budget",
		[DOUBT_NOT_MEASURED] =
			"it was not measured on both sides. Check its name, and that "
			"its lane works here",
		[DOUBT_FAILED] = "the workload did not succeed on both sides. Mend that first",
		[DOUBT_STOPPED] = "stop_after sets the wall time. Gate user_ns, or one of the "
				  "workload's own figures",
		[DOUBT_TOO_SMALL] = "it is shorter than the kernel's tick, and so often reads as "
				    "0. Use a larger input, or gate wall_ns",
	};
	record_add_caveat(holder, "gate_not_evaluated", "The gate on %s cannot be evaluated: %s.",
			  metric, causes[row->doubt]);
}

void objections_to_row(const struct verdict_row *row, double error_rate, json_object *holder)
{
	if (!row->varies && !(row->gated && row->doubt))
		return;
	AUTO_FREE char *metric = verdict_full_metric(row);
	const char *setting = row->lane ? "`lane_runs`" : "`runs` (or, without it, `max_time`)";
	if (row->varies)
		record_add_caveat(holder, "count_varies",
				  "%s should be exact but varies from run to run, so it is judged "
				  "as a noisy figure. Fix the program's seeds and thread count to "
				  "make it repeat.",
				  metric);
	if (!row->gated || !row->doubt)
		return;
	if (row->doubt == DOUBT_NOISE)
		record_add_caveat(holder, "inconclusive",
				  "The noise in %s is too large to tell a change of %g%% from "
				  "none. Raise %s, or use a quieter host.",
				  metric, row->threshold * 100, setting);
	else if (row->doubt == DOUBT_TOO_FEW_RUNS && row->paired)
		record_add_caveat(
			holder, "too_few_runs",
			"Too few runs for %s ever to reach significance, so its gate "
			"cannot fail: it has %zu of the %zu pairs that it needs. Raise %s.",
			metric, row->candidate_runs, stats_pairs_needed(error_rate * row->share),
			setting);
	else if (row->doubt == DOUBT_TOO_FEW_RUNS)
		record_add_caveat(holder, "too_few_runs",
				  "Too few runs for %s ever to reach significance, so its gate "
				  "cannot fail. Record both sides with more runs or repetitions.",
				  metric);
	else
		explain_blind_gate(row, metric, holder);
}
