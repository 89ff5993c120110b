#include "core/record/comparison_json.h"

#include <math.h>

#include "core/record/codec.h"
#include "lib/base/json_stream.h"
#include "lib/base/text.h"

enum { VALUE_LIMIT = 256 << 20 };

/* Rows are many, and so are written directly and not through a codec's table. */
static const char opening[] = "{\"schema\":\"" SCHEMA_COMPARISON "\",\n\"rows\":[";

static char *copy_text(const json_object *object, const char *key, const char *fallback)
{
	return xstrdup(json_get_string_or(object, key, fallback));
}

static size_t get_count(const json_object *object, const char *key)
{
	int64_t count = json_get_int(object, key, 0);
	return count > 0 ? (size_t)count : 0;
}

static void read_labels(struct strlist *labels, json_object *array)
{
	JSON_EACH(label, array)
		if (json_as_string(label))
			strlist_add(labels, json_as_string(label));
}

/* There are so many rows that their keys are not copied. */
static void put(json_object *object, const char *constant_key, json_object *value)
{
	json_object_object_add_ex(object, constant_key, value,
				  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

/* Twelve digits hide the round trip through a logarithm. */
static json_object *rounded(double value)
{
	static char format[] = "%.12g";
	json_object *number = isfinite(value) ? json_object_new_double(value) : NULL;
	if (number)
		json_object_set_serializer(number, json_object_double_to_json_string, format, NULL);
	return number;
}

static struct workload_id workload_from_json(const json_object *object)
{
	struct workload_id id = { .name = copy_text(object, "workload", ""),
				  .variant = copy_text(object, "variant", NULL) };
	codec_read(&pairs_codec, &id.params, json_get(object, "params"));
	return id;
}

static json_object *workload_to_json(const struct workload_id *id, bool with_variant)
{
	json_object *object = json_object_new_object();
	put(object, "workload", json_string(id->name));
	put(object, "params", json_pairs(&id->params));
	if (with_variant)
		put(object, "variant", json_string(id->variant));
	return object;
}

static struct change change_from_json(const json_object *object)
{
	return (struct change){
		.function = copy_text(object, "function", ""),
		.caller = copy_text(object, "caller", NULL),
		.lane = copy_text(object, "lane", ""),
		.column = copy_text(object, "column", ""),
		.unit = copy_text(object, "unit", ""),
		.baseline_value = json_get_number(object, "baseline_value"),
		.candidate_value = json_get_number(object, "candidate_value"),
		.difference = json_get_number(object, "difference"),
		.low = json_get_number(object, "low"),
		.high = json_get_number(object, "high"),
	};
}

static json_object *change_to_json(const struct change *change)
{
	json_object *object = json_object_new_object();
	json_set_string(object, "function", change->function);
	json_set_string(object, "caller", change->caller);
	json_set_string(object, "lane", change->lane);
	json_set_string(object, "column", change->column);
	json_set_string(object, "unit", change->unit);
	json_set_number(object, "baseline_value", change->baseline_value);
	json_set_number(object, "candidate_value", change->candidate_value);
	json_set_number(object, "difference", change->difference);
	json_set_number(object, "low", change->low);
	json_set_number(object, "high", change->high);
	return object;
}

static enum verdict get_verdict(const json_object *object, const char *key)
{
	for (enum verdict verdict = 0; verdict <= VERDICT_WORSE; verdict++)
		if (str_equal(json_get_string(object, key), verdict_name(verdict)))
			return verdict;
	return VERDICT_INCONCLUSIVE;
}

static struct row_layouts layouts_from_json(const json_object *object)
{
	return (struct row_layouts){
		.present = object != NULL,
		.settled = json_get_bool(object, "settled"),
		.count = get_count(object, "count"),
		.ratio = json_get_number(object, "ratio"),
		.low = json_get_number(object, "low"),
		.high = json_get_number(object, "high"),
		.built_ratio = json_get_number(object, "built_ratio"),
		.built_verdict = get_verdict(object, "built_verdict"),
	};
}

static json_object *layouts_to_json(const struct row_layouts *layouts)
{
	json_object *object = json_object_new_object();
	put(object, "settled", json_object_new_boolean(layouts->settled));
	put(object, "count", json_number((double)layouts->count));
	put(object, "ratio", rounded(layouts->ratio));
	put(object, "low", rounded(layouts->low));
	put(object, "high", rounded(layouts->high));
	put(object, "built_ratio", rounded(layouts->built_ratio));
	put(object, "built_verdict", json_string(verdict_name(layouts->built_verdict)));
	return object;
}

static struct comparison_row row_from_json(const json_object *object)
{
	struct comparison_row row = {
		.workload = workload_from_json(object),
		.baseline = copy_text(object, "baseline", ""),
		.candidate = copy_text(object, "candidate", ""),
		.lane = copy_text(object, "lane", NULL),
		.benchmark = copy_text(object, "benchmark", NULL),
		.metric = copy_text(object, "metric", ""),
		.unit = copy_text(object, "unit", ""),
		.better = better_from_name(json_get_string(object, "better")),
		.gated = json_get_bool(object, "gated"),
		.paired = json_get_bool(object, "paired"),
		.exact = json_get_bool(object, "exact"),
		.baseline_value = json_get_number(object, "baseline_value"),
		.candidate_value = json_get_number(object, "candidate_value"),
		.baseline_runs = get_count(object, "baseline_runs"),
		.candidate_runs = get_count(object, "candidate_runs"),
		.ratio = json_get_number(object, "ratio"),
		.low = json_get_number(object, "low"),
		.high = json_get_number(object, "high"),
		.p = json_get_number(object, "p"),
		.threshold = json_get_number(object, "threshold"),
		.reason = copy_text(object, "reason", NULL),
		.verdict = get_verdict(object, "verdict"),
		.layouts = layouts_from_json(json_get(object, "layouts")),
	};
	JSON_EACH(change, json_get(object, "changes"))
		*ARRAY_ADD(row.changes.items, row.changes.count) = change_from_json(change);
	JSON_EACH(caveat, json_get(object, "caveats"))
		codec_read(&caveat_codec, codec_list_add(&caveat_codec, &row.caveats), caveat);
	return row;
}

static json_object *row_to_json(const struct comparison_row *row)
{
	json_object *object = workload_to_json(&row->workload, !row->paired);
	put(object, "baseline", json_string(row->baseline));
	put(object, "candidate", json_string(row->candidate));
	put(object, "lane", json_string(row->lane));
	put(object, "benchmark", json_string(row->benchmark));
	put(object, "metric", json_string(row->metric));
	put(object, "unit", json_string(row->unit));
	put(object, "better", json_string(better_name(row->better)));
	put(object, "gated", json_object_new_boolean(row->gated));
	put(object, "paired", json_object_new_boolean(row->paired));
	put(object, "exact", json_object_new_boolean(row->exact));
	json_set_number(object, "baseline_value", row->baseline_value);
	json_set_number(object, "candidate_value", row->candidate_value);
	put(object, "baseline_runs", json_number((double)row->baseline_runs));
	put(object, "candidate_runs", json_number((double)row->candidate_runs));
	put(object, "ratio", rounded(row->ratio));
	put(object, "low", rounded(row->low));
	put(object, "high", rounded(row->high));
	put(object, "p", rounded(row->p));
	put(object, "threshold", rounded(row->threshold));
	put(object, "verdict", json_string(verdict_name(row->verdict)));
	put(object, "reason", json_string(row->reason));
	if (row->layouts.present)
		put(object, "layouts", layouts_to_json(&row->layouts));
	for (size_t i = 0; i < row->changes.count; i++)
		json_push(json_ensure_array(object, "changes"),
			  change_to_json(&row->changes.items[i]));
	json_object *caveats = json_object_new_array();
	EACH(caveat, row->caveats)
		json_push(caveats, codec_write(&caveat_codec, caveat));
	put(object, "caveats", caveats);
	return object;
}

static struct comparison_caveat caveat_from_json(const json_object *object)
{
	struct comparison_caveat caveat = { .kind = copy_text(object, "kind", ""),
					    .message = copy_text(object, "message", ""),
					    .workload_count = get_count(object, "workload_count") };
	read_labels(&caveat.workloads, json_get(object, "workloads"));
	return caveat;
}

static json_object *caveat_to_json(const struct comparison_caveat *caveat)
{
	json_object *object = json_object_new_object();
	json_set_string(object, "kind", caveat->kind);
	json_set_string(object, "message", caveat->message);
	json_set(object, "workloads", json_strings(strlist_words(&caveat->workloads)));
	json_set_int(object, "workload_count", (int64_t)caveat->workload_count);
	return object;
}

static struct comparison_totals totals_from_json(const json_object *object)
{
	struct comparison_totals totals = { .not_evaluated = get_count(object, "not_evaluated"),
					    .broken_budgets = get_count(object, "broken_budgets") };
	for (enum verdict verdict = 0; verdict <= VERDICT_WORSE; verdict++)
		totals.verdicts[verdict] = get_count(object, verdict_name(verdict));
	return totals;
}

static json_object *totals_to_json(const struct comparison_totals *totals)
{
	json_object *object = json_object_new_object();
	for (int verdict = VERDICT_WORSE; verdict >= 0; verdict--)
		json_set_int(object, verdict_name((enum verdict)verdict),
			     (int64_t)totals->verdicts[verdict]);
	json_set_int(object, "not_evaluated", (int64_t)totals->not_evaluated);
	json_set_int(object, "broken_budgets", (int64_t)totals->broken_budgets);
	return object;
}

static void ending_from_json(struct comparison_ending *ending, const json_object *object)
{
	JSON_EACH(budget, json_get(object, "budgets"))
		*ARRAY_ADD(ending->budgets, ending->budget_count) =
			(struct comparison_budget){ workload_from_json(budget),
						    budget_result_from_json(budget) };
	ending->of_two_runs = json_get(object, "only_in_baseline") != NULL;
	read_labels(&ending->only_in_baseline, json_get(object, "only_in_baseline"));
	read_labels(&ending->only_in_candidate, json_get(object, "only_in_candidate"));
	JSON_EACH(caveat, json_get(object, "caveats"))
		*ARRAY_ADD(ending->caveats, ending->caveat_count) = caveat_from_json(caveat);
	ending->has_totals = json_get(object, "totals") != NULL;
	ending->totals = totals_from_json(json_get(object, "totals"));
	ending->not_evaluated_message = copy_text(object, "not_evaluated_message", NULL);
}

static json_object *ending_to_json(const struct comparison_ending *ending)
{
	json_object *object = json_object_new_object();
	json_object *budgets = json_ensure_array(object, "budgets");
	for (size_t i = 0; i < ending->budget_count; i++) {
		const struct comparison_budget *budget = &ending->budgets[i];
		json_push(budgets,
			  budget_result_to_json(&budget->result,
						workload_to_json(&budget->workload, true)));
	}
	if (ending->of_two_runs) {
		json_set(object, "only_in_baseline",
			 json_strings(strlist_words(&ending->only_in_baseline)));
		json_set(object, "only_in_candidate",
			 json_strings(strlist_words(&ending->only_in_candidate)));
	}
	json_object *caveats = json_ensure_array(object, "caveats");
	for (size_t i = 0; i < ending->caveat_count; i++)
		json_push(caveats, caveat_to_json(&ending->caveats[i]));
	if (ending->has_totals)
		json_set(object, "totals", totals_to_json(&ending->totals));
	if (ending->not_evaluated_message)
		json_set_string(object, "not_evaluated_message", ending->not_evaluated_message);
	return object;
}

static void read_rows(struct json_stream *stream, comparison_row_function *on_row, void *context)
{
	json_stream_enter(stream, '[');
	while (json_stream_item(stream)) {
		AUTO_JSON json_object *object = json_stream_value(stream);
		if (!object || !on_row)
			continue;
		AUTO_COMPARISON_ROW struct comparison_row row = row_from_json(object);
		on_row(&row, context);
	}
}

bool comparison_read(const char *path, comparison_row_function *on_row, void *context,
		     struct comparison_ending *ending, struct error *error)
{
	AUTO_JSON json_object *members = json_object_new_object();
	struct json_stream *stream = json_stream_open(path, VALUE_LIMIT);
	json_stream_enter(stream, '{');
	for (const char *key; (key = json_stream_key(stream));) {
		if (str_equal(key, "rows"))
			read_rows(stream, on_row, context);
		else
			json_set(members, key, json_stream_value(stream));
	}
	if (!json_stream_close(stream, error) ||
	    !record_check_schema(members, SCHEMA_COMPARISON, path, error))
		return false;
	ending_from_json(ending, members);
	return true;
}

void comparison_write_row(struct comparison_writer *writer, const struct comparison_row *row)
{
	AUTO_JSON json_object *object = row_to_json(row);
	fprintf(writer->out, "%s\n%s", writer->row_count++ ? "," : opening, json_line(object));
}

void comparison_write_ending(struct comparison_writer *writer,
			     const struct comparison_ending *ending)
{
	AUTO_JSON json_object *object = ending_to_json(ending);
	fprintf(writer->out, "%s\n]", writer->row_count ? "" : opening);
	JSON_EACH_MEMBER(member, object)
		fprintf(writer->out, ",\n\"%s\":%s", JSON_KEY(member),
			json_line(JSON_VALUE(member)));
	fputs("}\n", writer->out);
}
