#include "core/view/wording.h"

#include <math.h>

#include "lib/base/shell.h"

enum { USUAL_DECIMALS = 3, MOST_DECIMALS = 12 };

char *verdict_workload(const json_object *row)
{
	return record_format_label(json_get_string_or(row, "workload", ""), json_get(row, "params"),
				   json_get_string(row, "variant"));
}

char *verdict_metric(const json_object *row)
{
	const char *metric = json_get_string_or(row, "metric", "");
	const char *lane = json_get_string(row, "lane");
	const char *owner = lane ? lane : json_get_string(row, "benchmark");
	if (!owner || (!lane && str_equal(owner, json_get_string(row, "workload"))))
		return xasprintf("%s", metric);
	/* A budget's metric is as it was typed, perhaps with its row. */
	AUTO_FREE char *prefix = xasprintf("%s.", owner);
	bool has_prefix = json_get(row, "limit") && str_starts(metric, prefix);
	return xasprintf("%s%s", has_prefix ? "" : prefix, metric);
}

bool verdict_is(const json_object *row, const char *verdict)
{
	return str_equal(json_get_string(row, "verdict"), verdict);
}

bool verdict_is_from_zero(const json_object *row)
{
	return isnan(json_get_number(row, "ratio")) &&
	       json_get_number(row, "baseline_value") == 0 &&
	       json_get_number(row, "candidate_value") > 0;
}

int verdict_decimals(const json_object *row)
{
	double change = fabs(json_get_number(row, "ratio") - 1);
	if (!(change > 0) || !(verdict_is(row, "worse") || verdict_is(row, "better")))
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

char *verdict_change(const json_object *row)
{
	double ratio = json_get_number(row, "ratio");
	double low = json_get_number(row, "low"), high = json_get_number(row, "high");
	int decimals = verdict_decimals(row);
	if (isnan(ratio))
		return xasprintf("%s", verdict_is_from_zero(row) ? "up from 0" : "no ratio");
	if (isnan(low) || low == high)
		return xasprintf("%s", format_change(ratio, decimals).text);
	return xasprintf("%s (%s … %s)", format_change(ratio, decimals).text,
			 format_change(low, decimals).text, format_change(high, decimals).text);
}

char *verdict_with_reason(const json_object *row)
{
	const char *verdict = json_get_string_or(row, "verdict", "inconclusive");
	const char *reason = json_get_string(row, "reason");
	return reason ? xasprintf("%s (%s)", verdict, reason) : xasprintf("%s", verdict);
}

struct human format_signed(double value, const char *unit)
{
	struct human shown;
	snprintf(shown.text, sizeof shown.text, "%s%.60s", value < 0 ? "-" : "+",
		 units_format(fabs(value), unit).text);
	return shown;
}

static struct human format_in_full(double value, const char *unit)
{
	bool bare = !*unit || str_equal(unit, "count") || str_equal(unit, "ratio");
	struct human shown;
	snprintf(shown.text, sizeof shown.text, "%.15g%s%.30s", value, bare ? "" : " ",
		 bare ? "" : unit);
	return shown;
}

struct budget_figures budget_figures_of(const json_object *budget)
{
	const char *unit = json_get_string_or(budget, "unit", "");
	double value = json_get_number(budget, "value"), limit = json_get_number(budget, "limit");
	struct budget_figures shown = { units_format(value, unit), units_format(limit, unit) };
	if (isnan(value))
		shown.value = (struct human){ "not measured" };
	else if (json_get_bool(budget, "broken") && str_equal(shown.value.text, shown.limit.text))
		shown = (struct budget_figures){ format_in_full(value, unit),
						 format_in_full(limit, unit) };
	return shown;
}

const char *failure_cause(const json_object *record)
{
	return json_get_string_or(json_get(record, "failure"), "message", "no cause is recorded");
}

char *failure_tail(const json_object *record)
{
	struct text tail = { 0 };
	const char *at = json_get_string_or(json_get(record, "failure"), "stderr_tail", "");
	for (; *at; at++)
		if (*at != '\r' || (at[1] && at[1] != '\n'))
			text_add_bytes(&tail, *at == '\t' ? " " : at, 1);
	return text_take(&tail);
}

json_object *origin_shared_host(const json_object *info)
{
	json_object *shared = json_object_new_object();
	JSON_EACH(caveat, json_get(info, "caveats"))
		if (str_equal(json_get_string(caveat, "kind"), "resumed_on_another_host"))
			return shared;
	JSON_EACH_MEMBER(fact, json_get(info, "host")) {
		bool holds = true;
		JSON_EACH(shard, json_get(info, "shards"))
			holds &=
				json_object_equal(json_get(json_get(shard, "host"), JSON_KEY(fact)),
						  JSON_VALUE(fact)) != 0;
		if (holds)
			json_set(shared, JSON_KEY(fact), json_object_get(JSON_VALUE(fact)));
	}
	return shared;
}

static void add_option(struct text *options, const char *flag, const char *value)
{
	if (!value)
		return;
	text_addf(options, " %s ", flag);
	shell_quote(options, value);
}

char *origin_part(const json_object *info, const struct selection *selection)
{
	struct text part = { 0 };
	json_object *shard = json_get_object(info, "shard");
	if (shard)
		text_addf(&part, "shard %lld of %lld", (long long)json_get_int(shard, "index", 0),
			  (long long)json_get_int(shard, "count", 0));
	AUTO_TEXT struct text options = { 0 };
	for (size_t i = 0; selection && i < selection->workloads.count; i++)
		add_option(&options, "-w", selection->workloads.items[i]);
	add_option(&options, "--variant", selection ? selection->variant : NULL);
	add_option(&options, "-l", selection ? selection->lane : NULL);
	if (options.length)
		text_addf(&part, "%sonly%s", shard ? ", " : "", options.data);
	return text_take(&part);
}
