#include "core/record/budget.h"

struct budget_result budget_result_copy(const struct budget_result *budget)
{
	struct budget_result copy = *budget;
	copy.metric = xstrdup(budget->metric);
	copy.benchmark = xstrdup(budget->benchmark);
	copy.unit = xstrdup(budget->unit);
	copy.reason = xstrdup(budget->reason);
	return copy;
}

void budget_result_free(struct budget_result *budget)
{
	free(budget->metric);
	free(budget->benchmark);
	free(budget->unit);
	free(budget->reason);
}

void budget_results_free(struct budget_results *budgets)
{
	for (size_t i = 0; i < budgets->count; i++)
		budget_result_free(&budgets->items[i]);
	free(budgets->items);
	*budgets = (struct budget_results){ 0 };
}

struct budget_result budget_result_from_json(const json_object *object)
{
	return (struct budget_result){
		.metric = xstrdup(json_get_string_or(object, "metric", "")),
		.benchmark = xstrdup(json_get_string(object, "benchmark")),
		.unit = xstrdup(json_get_string_or(object, "unit", "")),
		.limit = json_get_number(object, "limit"),
		.value = json_get_number(object, "value"),
		.at_least = json_get_bool(object, "at_least"),
		.broken = json_get_bool(object, "broken"),
		.reason = xstrdup(json_get_string(object, "reason")),
	};
}

json_object *budget_result_to_json(const struct budget_result *budget, json_object *object)
{
	json_set_string(object, "metric", budget->metric);
	json_set_string(object, "unit", budget->unit);
	json_set_number(object, "limit", budget->limit);
	if (budget->at_least)
		json_set_bool(object, "at_least", true);
	json_set_number(object, "value", budget->value);
	json_set_bool(object, "broken", budget->broken);
	if (budget->reason)
		json_set_string(object, "reason", budget->reason);
	if (budget->benchmark)
		json_set_string(object, "benchmark", budget->benchmark);
	return object;
}
