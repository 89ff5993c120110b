#include "core/view/wording.h"

#include <math.h>
#include <string.h>

#include "core/view/lane_results.h"

enum { USUAL_DECIMALS = 3, MOST_DECIMALS = 12 };

char *words_of(const char *code)
{
	char *words = xasprintf("%s", code);
	for (char *at = words; (at = strchr(at, '_'));)
		*at = ' ';
	return words;
}

char *caveat_kinds(const struct caveat_list *caveats, const char *separator)
{
	AUTO_STRLIST struct strlist kinds = { 0 };
	EACH(caveat, *caveats)
		if (*caveat->kind && !strlist_contains(&kinds, caveat->kind))
			strlist_add(&kinds, caveat->kind);
	return strlist_join(&kinds, separator);
}

char *caveat_kinds_in_words(const struct caveat_list *caveats)
{
	AUTO_FREE char *kinds = caveat_kinds(caveats, ", ");
	return words_of(kinds);
}

char *caveat_line(const char *kind, const char *message)
{
	return xasprintf("caveat: %s: %s", kind, message);
}

const char *capture_state_words(const struct record_capture *capture)
{
	switch (capture->state) {
	case CAPTURE_TOOL_MISSING:
		return "not available here";
	case CAPTURE_TOOL_FAILED:
		return "failed";
	case CAPTURE_EVIDENCE_INVALID:
		return "no valid figures";
	default:
		return record_capture_state_name(capture);
	}
}

const char *capture_cause(const struct record_capture *capture)
{
	const struct record_caveat *reason = record_capture_reason(capture);
	return reason ? reason->message : "no cause is recorded";
}

char *verdict_metric(const struct comparison_row *row)
{
	const char *owner = row->lane ? row->lane : row->benchmark;
	if (!owner || (!row->lane && str_equal(owner, row->workload.name)))
		return xasprintf("%s", row->metric);
	return xasprintf("%s.%s", owner, row->metric);
}

struct human verdict_value(const struct comparison_row *row, double value)
{
	struct human shown;
	bool bounded = str_equal(row->reason, "upper_bound") && !isnan(value);
	snprintf(shown.text, sizeof shown.text, "%s%.55s", bounded ? "at most " : "",
		 units_format(str_equal(row->reason, "failed") ? NAN : value, row->unit).text);
	return shown;
}

bool verdict_is_from_zero(const struct comparison_row *row)
{
	return isnan(row->ratio) && row->baseline_value == 0 && row->candidate_value > 0 &&
	       !str_equal(row->reason, "failed");
}

int verdict_decimals(const struct comparison_row *row)
{
	double change = fabs(row->ratio - 1);
	if (!(change > 0) || (row->verdict != VERDICT_WORSE && row->verdict != VERDICT_BETTER))
		return USUAL_DECIMALS;
	return (int)fmin(fmax(ceil(-log10(change)), USUAL_DECIMALS), MOST_DECIMALS);
}

static struct human format_change(double ratio, int decimals)
{
	struct human shown = { "+∞" };
	if (!isnan(ratio))
		snprintf(shown.text, sizeof shown.text, ratio == 1 ? "%.*f%%" : "%+.*f%%",
			 decimals - 2, (ratio - 1) * 100);
	return shown;
}

struct human verdict_percent(const struct comparison_row *row)
{
	if (!isnan(row->ratio))
		return format_change(row->ratio, verdict_decimals(row));
	return verdict_is_from_zero(row) ? (struct human){ "up from 0" }
					 : (struct human){ "no ratio" };
}

char *verdict_change(const struct comparison_row *row)
{
	int decimals = verdict_decimals(row);
	if (isnan(row->ratio) || isnan(row->low) || row->low == row->high)
		return xasprintf("%s", verdict_percent(row).text);
	return xasprintf("%s (%s … %s)", verdict_percent(row).text,
			 format_change(row->low, decimals).text,
			 format_change(row->high, decimals).text);
}

char *verdict_layouts(const struct comparison_row *row, bool follows_verdict)
{
	const struct row_layouts *layouts = &row->layouts;
	bool changed = row->verdict == VERDICT_WORSE || row->verdict == VERDICT_BETTER;
	if (!layouts->settled && changed)
		return layouts->present ? xstrdup("layout was not ruled out") : NULL;
	if (!layouts->settled)
		return layouts->count && fabs(layouts->ratio - 1) <= row->threshold
			       ? xasprintf("no sign of a change across %zu layouts", layouts->count)
			       : NULL;
	struct text text = { 0 };
	if (!follows_verdict)
		text_addf(&text, "%s%s ", row->verdict == VERDICT_SAME ? "the " : "",
			  verdict_name(row->verdict));
	text_addf(&text, "across %zu layouts", layouts->count);
	if (layouts->built_verdict != row->verdict && layouts->built_verdict != VERDICT_SAME)
		text_addf(&text, "; these two builds differ by %s%s",
			  format_change(layouts->built_ratio, verdict_decimals(row)).text,
			  row->verdict == VERDICT_SAME &&
					  layouts->built_verdict != VERDICT_INCONCLUSIVE
				  ? " through layout alone"
				  : "");
	return text_take(&text);
}

char *verdict_reason(const struct comparison_row *row)
{
	/* Those whose own words would not explain them. */
	static const char *const phrases[][2] = {
		{ "no_direction", "neither way is worse" },
		{ "partial", "partial figure" },
		{ "self_timed", "it sets its own length" },
		{ "within_step", "too small to tell" },
	};
	for (size_t i = 0; i < COUNT_OF(phrases); i++)
		if (str_equal(row->reason, phrases[i][0]))
			return xstrdup(phrases[i][1]);
	return row->reason ? words_of(row->reason) : NULL;
}

char *verdict_with_reason(const struct comparison_row *row)
{
	AUTO_FREE char *reason = verdict_reason(row);
	return reason ? xasprintf("%s (%s)", verdict_name(row->verdict), reason)
		      : xasprintf("%s", verdict_name(row->verdict));
}

struct human format_signed(double value, const char *unit)
{
	struct human shown;
	snprintf(shown.text, sizeof shown.text, "%s%.60s", value < 0 ? "-" : "+",
		 units_format(fabs(value), unit).text);
	return shown;
}

/* The metric is as it was typed, perhaps with its row. */
char *budget_metric(const struct budget_result *budget)
{
	if (!budget->benchmark)
		return xasprintf("%s", budget->metric);
	AUTO_FREE char *prefix = xasprintf("%s.", budget->benchmark);
	return xasprintf("%s%s", str_starts(budget->metric, prefix) ? "" : prefix, budget->metric);
}

static struct human format_in_full(double value, const char *unit)
{
	bool bare = !unit || !*unit || str_equal(unit, "count") || str_equal(unit, "ratio");
	struct human shown;
	snprintf(shown.text, sizeof shown.text, "%.15g%s%.30s", value, bare ? "" : " ",
		 bare ? "" : unit);
	return shown;
}

struct budget_figures budget_figures_of(const struct budget_result *budget)
{
	const char *unit = budget->unit;
	struct budget_figures shown = { units_format(budget->value, unit),
					units_format(budget->limit, unit) };
	if (isnan(budget->value))
		shown.value = (struct human){ "not measured" };
	else if (budget->reason)
		shown.value = metric_figure(&(struct summary_metric){
			.value = budget->value,
			.unit = budget->unit,
			.partial = str_equal(budget->reason, "partial"),
			.upper_bound = str_equal(budget->reason, "upper_bound") });
	else if (budget->broken && str_equal(shown.value.text, shown.limit.text))
		shown = (struct budget_figures){ format_in_full(budget->value, unit),
						 format_in_full(budget->limit, unit) };
	return shown;
}

const char *failure_cause(const struct record *record)
{
	if (record->failure && *record->failure->message)
		return record->failure->message;
	return record->status == RECORD_INTERRUPTED ? "it was interrupted" : "no cause is recorded";
}

/* The length of the sequence of ECMA-48 at `at`: a colour, a cursor's move, or a link. Else 0. */
static size_t escape_length(const char *at)
{
	if (str_starts(at, "\033(B"))
		return strlen("\033(B");
	if (str_starts(at, "\033[")) {
		size_t end = 2 + strspn(at + 2, "0123456789:;<=>?");
		return at[end] >= '@' && at[end] <= '~' ? end + 1 : 0;
	}
	size_t end = str_starts(at, "\033]") ? 2 + strcspn(at + 2, "\a\033\n") : 0;
	if (end && at[end] == '\a')
		return end + 1;
	return end && str_starts(at + end, "\033\\") ? end + 2 : 0;
}

char *failure_tail(const struct record *record)
{
	struct text tail = { 0 };
	for (const char *at = record->failure ? record->failure->stderr_tail : NULL; at && *at;) {
		size_t escape = escape_length(at);
		if (!escape && (*at != '\r' || (at[1] && at[1] != '\n')))
			text_add_bytes(&tail, *at == '\t' ? " " : at, 1);
		at += escape ? escape : 1;
	}
	return text_take(&tail);
}

bool capture_follows_failure(const struct record *record, const struct record_capture *capture)
{
	/* With no timed executions, the lane itself may be what made it fail. */
	bool ran_alone = record->warmup_executions.count || record->executions.count;
	bool had_no_chance = caveat_find(&capture->caveats, "hook_failed") ||
			     caveat_find(&capture->caveats, "interrupted");
	bool failed_alone = ran_alone &&
			    (record->status == RECORD_FAILED || record->status == RECORD_TIMED_OUT);
	return record->status != RECORD_OK && capture->state != CAPTURE_TOOL_MISSING &&
	       (failed_alone || had_no_chance);
}

static void keep_if_equal(char **shared, const char *own)
{
	if (!str_equal(*shared, own))
		text_replace(shared, NULL);
}

struct run_host *origin_shared_host(const struct run_info *info)
{
	bool moved = caveat_find(&info->caveats, "resumed_on_another_host");
	struct run_host *shared = run_host_duplicate(moved ? &(struct run_host){ 0 } : &info->host);
	EACH(shard, info->shards) {
		keep_if_equal(&shared->hostname, shard->host.hostname);
		keep_if_equal(&shared->kernel, shard->host.kernel);
		keep_if_equal(&shared->arch, shard->host.arch);
		keep_if_equal(&shared->cpu_model, shard->host.cpu_model);
		if (shared->cpu_count != shard->host.cpu_count)
			shared->cpu_count = 0;
		if (shared->memory_bytes != shard->host.memory_bytes)
			shared->memory_bytes = 0;
	}
	return shared;
}

char *origin_part(const struct run_info *info, const struct selection *selection)
{
	struct text part = { 0 };
	if (info->shard)
		text_addf(&part, "shard %lld of %lld", (long long)info->shard->index,
			  (long long)info->shard->count);
	AUTO_TEXT struct text flags = { 0 };
	for (size_t i = 0; selection && i < selection->workloads.count; i++)
		selection_add_flag(&flags, "-w", selection->workloads.items[i]);
	selection_add_flag(&flags, "--variant", selection ? selection->variant : NULL);
	selection_add_flag(&flags, "-l", selection ? selection->lane : NULL);
	if (flags.length)
		text_addf(&part, "%sonly%s", info->shard ? ", " : "", flags.data);
	return text_take(&part);
}
