#include "core/view/terminal/answer.h"

#include <math.h>
#include <string.h>

#include "core/view/terminal/workload.h"
#include "core/view/wording.h"

enum { INDENT = 2, KEY_CAVEAT_LIMIT = 2, BUDGET_LIMIT = 3 };

/* One workload's many metrics should not crowd out another workload. */
static void add_worse(struct answer *answer, const struct comparison_row *row)
{
	AUTO_FREE char *label = workload_id_label(&row->workload);
	bool is_first = !str_equal(label, answer->latest_worse);
	text_replace(&answer->latest_worse, label);
	answer->worse_count++;
	for (size_t i = ANSWER_WORSE_LIMIT;
	     is_first && answer->worse_kept == ANSWER_WORSE_LIMIT && i--;) {
		if (answer->worse[i].is_first)
			continue;
		comparison_row_free(&answer->worse[i].row);
		memmove(&answer->worse[i], &answer->worse[i + 1],
			(--answer->worse_kept - i) * sizeof *answer->worse);
	}
	if (answer->worse_kept < ANSWER_WORSE_LIMIT)
		answer->worse[answer->worse_kept++] =
			(struct worse_row){ comparison_row_copy(row), is_first };
}

static void add_judged_lane(struct answer *answer, const char *lane)
{
	if (lane && !strlist_contains(&answer->judged_lanes, lane))
		strlist_add(&answer->judged_lanes, lane);
}

void answer_add_row(struct answer *answer, const struct comparison_row *row)
{
	if (row->gated || row->verdict == VERDICT_WORSE || row->verdict == VERDICT_BETTER)
		add_judged_lane(answer, row->lane);
	EACH(change, row->changes)
		add_judged_lane(answer, change->lane);
	answer->failed_rows += row->gated && str_equal(row->reason, "failed");
	if (row->gated && row->verdict == VERDICT_WORSE)
		add_worse(answer, row);
}

static size_t line_count(const char *text)
{
	size_t count = 0;
	for (const char *at = text; *at; at++)
		count += *at == '\n' || !at[1];
	return count;
}

bool answer_add_failure(struct answer *answer, const struct record *record)
{
	AUTO_FREE char *workload = label_format(record->name, &record->params, NULL),
		       *tail = failure_tail(record);
	struct failure *last =
		answer->failures_kept ? &answer->failures[answer->failures_kept - 1] : NULL;
	if (last && record->variant && str_equal(last->workload, workload) &&
	    str_equal(last->cause, failure_cause(record)) && str_equal(last->tail, tail)) {
		strlist_add(&last->variants, record->variant);
		return true;
	}
	if (answer->failures_kept == ANSWER_FAILURE_LIMIT) {
		answer->other_failures++;
		return false;
	}
	last = &answer->failures[answer->failures_kept++];
	*last = (struct failure){ STEAL(workload), xstrdup(failure_cause(record)), STEAL(tail) };
	if (record->variant)
		strlist_add(&last->variants, record->variant);
	return line_count(last->tail) <= ANSWER_TAIL_LINES;
}

/* Whether a regression rests on this lane's figures; on the timed executions, for NULL. */
static bool bears_on_worse(const struct answer *answer, const char *workload, const char *lane)
{
	for (size_t i = 0; i < answer->worse_kept; i++) {
		const struct comparison_row *row = &answer->worse[i].row;
		AUTO_FREE char *label =
			label_format(row->workload.name, &row->workload.params, NULL);
		if (str_equal(label, workload) &&
		    (str_equal(row->lane, lane) ||
		     (lane && row->changes.count && str_equal(row->changes.items->lane, lane))))
			return true;
	}
	return false;
}

void answer_add_caveats(struct answer *answer, const struct record *record,
			const struct selection *selection, bool only_judged)
{
	AUTO_FREE char *workload = label_format(record->name, &record->params, NULL);
	caveat_groups_add_own(&answer->caveats, record, bears_on_worse(answer, workload, NULL));
	EACH(capture, record->captures) {
		bool idle = capture->state == CAPTURE_SUMMARY_WRITTEN &&
			    record->status == RECORD_OK && !record->budgets.count &&
			    !strlist_contains(&answer->judged_lanes, capture->lane);
		if (selection_has_lane(selection, capture->lane) && !(only_judged && idle))
			caveat_groups_add_capture(&answer->caveats, record, capture,
						  bears_on_worse(answer, workload, capture->lane));
	}
}

static void print_worse(const struct answer *answer, const struct screen *screen)
{
	bool several_candidates = false;
	for (size_t i = 1; i < answer->worse_kept; i++)
		several_candidates |=
			!str_equal(answer->worse[i].row.candidate, answer->worse->row.candidate);
	AUTO_TABLE struct table table = { .indent = INDENT };
	table_column(&table, "workload", ALIGN_LEFT);
	table_column(&table, "in", ALIGN_LEFT);
	table_column(&table, "metric", ALIGN_LEFT);
	table_column(&table, "change", ALIGN_RIGHT);
	table_column(&table, "", ALIGN_RIGHT);
	table_optional(&table, 2);
	table_column(&table, "moved most", ALIGN_NAME);
	table_column(&table, "by", ALIGN_RIGHT);
	table_optional(&table, 1);
	for (size_t i = 0; i < answer->worse_kept; i++) {
		const struct comparison_row *row = &answer->worse[i].row;
		AUTO_FREE char *workload = workload_id_label(&row->workload),
			       *metric = verdict_metric(row);
		table_row(&table);
		table_cell(&table, STYLE_BOLD, "%s", workload);
		table_cell(&table, STYLE_PLAIN, "%s", several_candidates ? row->candidate : "");
		table_cell(&table, STYLE_PLAIN, "%s", metric);
		table_cell(&table, STYLE_BAD, "%s", verdict_percent(row).text);
		table_cell(&table, STYLE_PLAIN, "%s → %s",
			   verdict_value(row, row->baseline_value).text,
			   verdict_value(row, row->candidate_value).text);
		const struct change *change = row->changes.count ? row->changes.items : NULL;
		table_cell(&table, STYLE_ACCENT, "%s", change ? change->function : "");
		table_cell(&table, STYLE_PLAIN, "%s",
			   change ? format_signed(change->difference, change->unit).text : "");
	}
	if (!answer->worse_kept)
		return;
	if (several_candidates)
		screen_line(screen, STYLE_BAD, 0, "Worse than %s:", answer->worse->row.baseline);
	else
		screen_line(screen, STYLE_BAD, 0,
			    "Worse in %s than in %s:", answer->worse->row.candidate,
			    answer->worse->row.baseline);
	table_print(&table, screen);
	if (answer->worse_count > answer->worse_kept)
		screen_line(screen, STYLE_DIM, INDENT, "and %zu more, above",
			    answer->worse_count - answer->worse_kept);
}

static void print_failures(const struct answer *answer, const struct screen *screen)
{
	for (const struct failure *failure = answer->failures;
	     failure < answer->failures + answer->failures_kept; failure++) {
		AUTO_FREE char *variants = strlist_join(&failure->variants, ", ");
		AUTO_FREE char *line =
			xasprintf("Failed: %s%s%s%s: %s", failure->workload, *variants ? " (" : "",
				  variants, *variants ? ")" : "", failure->cause);
		AUTO_FREE char *one_line = str_printable(line);
		screen_paragraph(screen, STYLE_BAD, 0, one_line);
		workload_print_tail(screen, failure->tail, ANSWER_TAIL_LINES);
	}
	if (answer->other_failures)
		screen_line(screen, STYLE_DIM, INDENT, "and %zu more failed, above",
			    answer->other_failures);
}

static void print_budget(const struct screen *screen, const struct comparison_budget *budget)
{
	const struct budget_result *result = &budget->result;
	AUTO_FREE char *label = workload_id_label(&budget->workload);
	struct budget_figures shown = budget_figures_of(result);
	const char *bound = result->at_least ? "floor" : "limit";
	screen_print(screen, result->broken ? STYLE_BAD : STYLE_WARN, "budget %s",
		     result->broken ? "broken" : "not evaluated");
	screen_print(screen, STYLE_PLAIN, ": %s: %s%s%s ", label, result->metric,
		     result->benchmark ? " of " : "", result->benchmark ? result->benchmark : "");
	if (isnan(result->value))
		screen_line(screen, STYLE_PLAIN, 0, "was not measured; its %s is %s", bound,
			    shown.limit.text);
	else
		screen_line(screen, STYLE_PLAIN, 0, "is %s, %s the %s of %s", shown.value.text,
			    !result->broken    ? "against"
			    : result->at_least ? "under"
					       : "over",
			    bound, shown.limit.text);
}

/* Prints the first few that were not kept, or else all the others. Gives how many there are. */
static size_t print_budgets(const struct answer *answer, const struct screen *screen,
			    const struct comparison_ending *ending, bool first_few)
{
	size_t count = 0;
	for (size_t i = 0; i < ending->budget_count; i++) {
		const struct comparison_budget *budget = &ending->budgets[i];
		bool follows_failure =
			isnan(budget->result.value) &&
			caveat_groups_has_failure(&answer->caveats, &budget->workload);
		if ((budget->result.broken || budget->result.reason) && !follows_failure &&
		    (count++ < BUDGET_LIMIT) == first_few)
			print_budget(screen, budget);
	}
	return count;
}

static void print_budget_total(const struct screen *screen, const struct comparison_ending *ending)
{
	size_t kept = 0;
	for (size_t i = 0; i < ending->budget_count; i++)
		kept += !ending->budgets[i].result.broken && !ending->budgets[i].result.reason;
	if (ending->budget_count)
		screen_line(screen, kept < ending->budget_count ? STYLE_BAD : STYLE_GOOD, 0,
			    "budgets: %zu of %zu kept", kept, ending->budget_count);
}

static void print_gate(const struct answer *answer, const struct screen *screen,
		       const struct comparison_ending *ending)
{
	static const enum style styles[] = { [VERDICT_INCONCLUSIVE] = STYLE_WARN,
					     [VERDICT_SAME] = STYLE_PLAIN,
					     [VERDICT_BETTER] = STYLE_GOOD,
					     [VERDICT_WORSE] = STYLE_BAD };
	bool any = false;
	for (size_t verdict = COUNT_OF(styles); ending->has_totals && verdict--;) {
		size_t count = ending->totals.verdicts[verdict];
		if (!count)
			continue;
		screen_print(screen, STYLE_PLAIN, "%s", any ? ", " : "gated metrics: ");
		screen_print(screen, styles[verdict], "%zu %s", count,
			     verdict_name((enum verdict)verdict));
		any = true;
	}
	size_t blind = ending->totals.not_evaluated;
	if (any && blind)
		screen_print(screen, STYLE_WARN, " (%zu could not be evaluated)", blind);
	if (any)
		screen_end_line(screen);
	else if (ending->has_totals && !ending->budget_count && !blind)
		screen_line(screen, STYLE_WARN, 0, "no metric is gated, so none can fail");
	bool failure_is_told = answer->caveats.failed.list.count && answer->failed_rows >= blind;
	if (ending->not_evaluated_message && !failure_is_told)
		screen_paragraph(screen, STYLE_BAD, 0, ending->not_evaluated_message);
}

void answer_print(struct answer *answer, const struct view_target *target,
		  const struct comparison_ending *ending)
{
	const struct screen *screen = &target->results;
	caveat_groups_add_comparison(&answer->caveats, ending,
				     screen->out ? ending->not_evaluated_message : NULL);
	if (!screen->out) {
		target_flush_caveats(target, &answer->caveats, 0);
		return;
	}
	size_t budgets = print_budgets(answer, screen, ending, false),
	       caveats = answer->caveats.count;
	target_flush_caveats(target, &answer->caveats, KEY_CAVEAT_LIMIT);
	if (budgets > BUDGET_LIMIT || (target->aside.width && caveats > answer->caveats.count))
		screen_end_line(screen);

	print_worse(answer, screen);
	print_failures(answer, screen);
	print_budgets(answer, screen, ending, true);
	if (budgets > BUDGET_LIMIT)
		screen_line(screen, STYLE_DIM, INDENT, "and %zu more, above",
			    budgets - BUDGET_LIMIT);
	target_flush_caveats(target, &answer->caveats, 0);
	print_budget_total(screen, ending);
	print_gate(answer, screen, ending);
}

void answer_free(struct answer *answer)
{
	for (size_t i = 0; i < answer->worse_kept; i++)
		comparison_row_free(&answer->worse[i].row);
	for (size_t i = 0; i < answer->failures_kept; i++) {
		free(answer->failures[i].workload);
		free(answer->failures[i].cause);
		free(answer->failures[i].tail);
		strlist_free(&answer->failures[i].variants);
	}
	free(answer->latest_worse);
	strlist_free(&answer->judged_lanes);
	caveat_groups_free(&answer->caveats);
}
