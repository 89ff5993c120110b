#include "core/compare/caveats.h"

#include <math.h>
#include <string.h>

#include "core/compare/gate.h"
#include "core/compare/harness.h"
#include "lib/base/text.h"

enum { NAMED_LIMIT = 10 };

static void add_name(struct strlist *names, const char *name)
{
	if (names->count <= NAMED_LIMIT)
		strlist_add(names, names->count < NAMED_LIMIT ? name : "and more");
}

static bool numbers_differ(int64_t a, int64_t b)
{
	return a != NO_INTEGER && b != NO_INTEGER && a != b;
}

static bool texts_differ(const char *a, const char *b)
{
	return a && b && !str_equal(a, b);
}

static char *describe_ending(const struct side *side)
{
	const struct record *record = side->record;
	if (record->failure)
		return xasprintf("in '%s' %s", side->name, record->failure->message);
	if (record->status == RECORD_OK && record->exit_code >= 0)
		return xasprintf("'%s' exited with status %d", side->name, (int)record->exit_code);
	return xasprintf("'%s' is %s", side->name, record_status_name(record));
}

/* With {scratch} back in the place of a path that no two runs share. */
static char *portable_text(const char *text, const char *scratch)
{
	struct text portable = { 0 };
	for (const char *at; scratch && *scratch && (at = strstr(text, scratch));
	     text = at + strlen(scratch))
		text_addf(&portable, "%.*s{scratch}", (int)(at - text), text);
	text_add(&portable, text);
	return text_take(&portable);
}

static bool words_differ(const char *first, const struct record *a, const char *second,
			 const struct record *b)
{
	if (str_equal(first, second))
		return false;
	AUTO_FREE char *left = portable_text(first, a->scratch);
	AUTO_FREE char *right = portable_text(second, b->scratch);
	return !str_equal(left, right);
}

static bool commands_differ(const struct record *a, const struct record *b)
{
	if (!a->argv.count || !b->argv.count)
		return false; /* another tool's results do not say */
	if (a->argv.count != b->argv.count || a->env.count != b->env.count)
		return true;
	for (size_t i = 0; i < a->argv.count; i++)
		if (words_differ(a->argv.items[i], a, b->argv.items[i], b))
			return true;
	EACH(variable, a->env) {
		const char *other = pairs_get(&b->env, variable->name);
		if (!other || words_differ(variable->value, a, other, b))
			return true;
	}
	return false;
}

static void compare_behaviour(const struct pairing *pairing, struct caveat_list *caveats)
{
	const struct record *before = pairing->baseline.record, *after = pairing->candidate.record;
	if (before->status != after->status ||
	    numbers_differ(before->exit_code, after->exit_code)) {
		AUTO_FREE char *first = describe_ending(&pairing->baseline);
		AUTO_FREE char *second = describe_ending(&pairing->candidate);
		caveat_add(
			caveats, "exit_differs",
			"The two sides exit differently: %s, and %s. A side that stops early has "
			"not won; make both do the same work.",
			first, second);
	} else if (after->status == RECORD_OK &&
		   numbers_differ(before->stdout_crc32, after->stdout_crc32) &&
		   !harness_is_self_timed(before, after)) {
		caveat_add(caveats, "output_differs",
			   "'%s' and '%s' print different output, so they may not do the same "
			   "work. Compare their stdout.txt before you trust a gain.",
			   pairing->baseline.name, pairing->candidate.name);
	}
	if (!pairing->paired && commands_differ(before, after))
		caveat_add(caveats, "command_differs",
			   "The two runs gave it different commands or variables. Check in each "
			   "result.json that they ask for the same work.");
}

static void name_lone_benchmarks(const struct side *side, const struct side *other,
				 struct caveat_list *caveats)
{
	AUTO_STRLIST struct strlist names = { 0 };
	EACH(row, side->record->benchmarks)
		if (names.count <= NAMED_LIMIT && !record_find_benchmark(other->record, row->name))
			add_name(&names, row->name);
	AUTO_FREE char *list = strlist_join(&names, ", ");
	if (names.count && other->record->status == RECORD_OK)
		caveat_add(caveats, "benchmark_on_one_side",
			   "Only '%s' reports %s. Give a benchmark the same name on both sides to "
			   "compare it.",
			   side->name, list);
}

static void check_capture(struct side *side, const struct side *other, const char *lane,
			  struct caveat_list *caveats)
{
	const struct record_capture *capture = record_find_capture(side->record, lane);
	const struct record_capture *opposite = record_find_capture(other->record, lane);
	if (!capture_is_usable(capture)) {
		const struct record_caveat *reason =
			capture ? record_capture_reason(capture) : NULL;
		caveat_add(caveats, "lane_not_compared",
			   "The %s lane is not compared, as '%s' has no usable figures from it "
			   "(%s).",
			   lane, side->name,
			   reason    ? reason->kind
			   : capture ? "no cause"
				     : "it was not run");
		return;
	}
	if (!side_summary(side, lane))
		caveat_add(caveats, "results_unreadable",
			   "The %s lane's summary cannot be read for '%s', so less is compared. "
			   "Copy the run's whole folder.",
			   lane, side->name);
	EACH(caveat, capture->caveats)
		if (capture_is_usable(opposite) && !caveat_find(&opposite->caveats, caveat->kind))
			caveat_add(caveats, "evidence_differs",
				   "The %s lane has the caveat %s for '%s' alone, so a change may "
				   "lie in what it could see. Mend that first.",
				   lane, caveat->kind, side->name);
}

static bool settings_differ(const struct record_capture *a, const struct record_capture *b)
{
	if (!a || !b)
		return false;
	EACH(option, a->options)
		if (!str_equal(option->value, pairs_get(&b->options, option->name)))
			return true;
	return a->options.count != b->options.count ||
	       texts_differ(a->lane_version, b->lane_version) || texts_differ(a->tool, b->tool) ||
	       texts_differ(a->tool_version, b->tool_version);
}

static void read_conditions(struct side *side, const char *lane, struct pairs *conditions)
{
	const struct lane_summary *summary = side_summary(side, lane);
	for (size_t i = 0; summary && i < summary->tables.count; i++) {
		const struct summary_table *table = &summary->tables.items[i];
		if (!str_equal(table->name, "conditions"))
			continue;
		EACH(row, table->rows)
			if (summary_row_cell(row, 0)->text && summary_row_cell(row, 1)->text)
				pairs_set(conditions, summary_row_cell(row, 0)->text,
					  summary_row_cell(row, 1)->text);
	}
}

/* A lane lists in its table `conditions` what else its figures depend on. */
static void compare_conditions(struct pairing *pairing, const char *lane,
			       struct caveat_list *caveats)
{
	AUTO_PAIRS struct pairs before = { 0 }, after = { 0 };
	read_conditions(&pairing->baseline, lane, &before);
	read_conditions(&pairing->candidate, lane, &after);
	AUTO_STRLIST struct strlist names = { 0 };
	EACH(condition, before)
		if (!str_equal(condition->value, pairs_get(&after, condition->name)))
			add_name(&names, condition->name);
	EACH(condition, after)
		if (!pairs_get(&before, condition->name))
			add_name(&names, condition->name);
	AUTO_FREE char *list = strlist_join(&names, ", ");
	if (names.count && before.count && after.count)
		caveat_add(caveats, "conditions_differ",
			   "The runs differ in %s, which can change the %s lane's figures. See its "
			   "table `conditions`, and record both sides alike.",
			   list, lane);
}

static void compare_captures(struct pairing *pairing, const char *lane, struct caveat_list *caveats)
{
	check_capture(&pairing->baseline, &pairing->candidate, lane, caveats);
	check_capture(&pairing->candidate, &pairing->baseline, lane, caveats);
	if (!pairing->paired &&
	    settings_differ(record_find_capture(pairing->baseline.record, lane),
			    record_find_capture(pairing->candidate.record, lane)))
		caveat_add(caveats, "lane_differs",
			   "The %s lane's options, tool or versions differ between the runs, which "
			   "can change its figures. Record the baseline again.",
			   lane);
	else if (!pairing->paired)
		compare_conditions(pairing, lane, caveats);
}

void caveats_of_pairing(struct pairing *pairing, struct caveat_list *caveats)
{
	compare_behaviour(pairing, caveats);
	name_lone_benchmarks(&pairing->baseline, &pairing->candidate, caveats);
	name_lone_benchmarks(&pairing->candidate, &pairing->baseline, caveats);
	AUTO_STRLIST struct strlist lanes = { 0 };
	pairing_list_lanes(pairing, &lanes);
	EACH(lane, lanes)
		compare_captures(pairing, *lane, caveats);
}

void caveats_of_unknown_metric(const struct record *record, const char *name,
			       struct caveat_list *caveats)
{
	EACH(capture, record->captures) {
		AUTO_FREE char *prefix = xasprintf("%s.", capture->lane);
		AUTO_STRLIST struct strlist given = { 0 };
		bool is_given = false;
		EACH(metric, capture->metrics) {
			is_given |= metric_is_named(name, capture->lane, NULL, metric->name);
			add_name(&given, metric->name);
		}
		AUTO_FREE char *list = strlist_join(&given, ", ");
		if (!isnan(number_map_get(&capture->metrics, name)))
			caveat_add(caveats, "metric_not_found",
				   "Nothing is named %s alone. For the lane's metric, write %s%s.",
				   name, prefix, name);
		else if (str_starts(name, prefix) && given.count && !is_given)
			caveat_add(caveats, "metric_not_found",
				   "The %s lane gave no metric %s. Name one that it gave: %s.",
				   capture->lane, name + strlen(prefix), list);
	}
}

static bool scratch_lengths_differ(const struct pairing *pairing)
{
	const char *before = pairing->baseline.record->scratch;
	const char *after = pairing->candidate.record->scratch;
	return before && after && strlen(before) != strlen(after);
}

void caveats_of_row(const struct pairing *pairing, const struct verdict_row *row,
		    struct caveat_list *caveats)
{
	if (!row->gated && !row->varies)
		return;
	AUTO_FREE char *metric = verdict_full_metric(row);
	if (row->varies)
		caveat_add(caveats, "count_varies",
			   "%s should be exact but varies from run to run, so it is judged as a "
			   "noisy figure. To make it repeat, fix the program's seeds and thread "
			   "count, and undo in `reset` any work that a later execution would skip.",
			   metric);
	if (!row->gated)
		return;
	if (row->doubt == DOUBT_NOISE)
		caveat_add(caveats, "inconclusive",
			   "The noise in %s is too large to tell a change of %g%% from none. Raise "
			   "%s, or use a quieter host.",
			   metric, row->threshold * 100,
			   row->lane		  ? "`lane_runs`"
			   : row->layouts.settled ? "`layouts` (or, without it, `max_time`)"
						  : "`runs` (or, without it, `max_time`)");
	if (row->doubt == DOUBT_WITHIN_STEP)
		caveat_add(caveats, "inconclusive",
			   "The kernel counts %s in steps, so only a change of %.0f KiB or more "
			   "can fail its gate. For a finer one, gate a heap lane's peak_bytes.",
			   metric, row->step / 1024);
	if (row->doubt == DOUBT_NOT_MEASURED && !row->benchmark)
		caveats_of_unknown_metric(pairing->candidate.record, metric, caveats);
	if (row->exact && verdict_is_change(row) && !row->paired &&
	    (row->baseline_runs < 2 || row->candidate_runs < 2))
		caveat_add(
			caveats, "count_unconfirmed",
			"A side has only one execution of the %s lane, so a seed from the time or "
			"from chance could explain the change. To rule that out, record both "
			"sides with `lane_runs: 2`.",
			row->lane);
	if (row->exact && !row->doubt && row->baseline_value != row->candidate_value &&
	    scratch_lengths_differ(pairing))
		caveat_add(
			caveats, "scratch_differs",
			"The paths of {scratch} differ in length, which alone moves exact counts "
			"a little. Record both runs in folders whose full paths are equally "
			"long.");
}
