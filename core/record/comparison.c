#include "core/record/comparison.h"

#include "core/record/record.h"

char *workload_id_label(const struct workload_id *id)
{
	return label_format(id->name, &id->params, id->variant);
}

static void workload_id_free(struct workload_id *id)
{
	free(id->name);
	pairs_free(&id->params);
	free(id->variant);
}

void changes_free(struct changes *changes)
{
	for (size_t i = 0; i < changes->count; i++) {
		struct change *change = &changes->items[i];
		free(change->function);
		free(change->caller);
		free(change->lane);
		free(change->column);
		free(change->unit);
	}
	free(changes->items);
	*changes = (struct changes){ 0 };
}

static struct changes changes_copy(const struct changes *changes)
{
	struct changes copy = { 0 };
	for (size_t i = 0; i < changes->count; i++) {
		struct change change = changes->items[i];
		change.function = xstrdup(change.function);
		change.caller = xstrdup(change.caller);
		change.lane = xstrdup(change.lane);
		change.column = xstrdup(change.column);
		change.unit = xstrdup(change.unit);
		*ARRAY_ADD(copy.items, copy.count) = change;
	}
	return copy;
}

struct comparison_row comparison_row_copy(const struct comparison_row *row)
{
	struct comparison_row copy = *row;
	copy.workload = (struct workload_id){ .name = xstrdup(row->workload.name),
					      .variant = xstrdup(row->workload.variant) };
	pairs_set_all(&copy.workload.params, &row->workload.params);
	copy.baseline = xstrdup(row->baseline);
	copy.candidate = xstrdup(row->candidate);
	copy.lane = xstrdup(row->lane);
	copy.benchmark = xstrdup(row->benchmark);
	copy.metric = xstrdup(row->metric);
	copy.unit = xstrdup(row->unit);
	copy.reason = xstrdup(row->reason);
	copy.changes = changes_copy(&row->changes);
	copy.caveats = (struct caveat_list){ 0 };
	caveat_add_all(&copy.caveats, &row->caveats);
	return copy;
}

void comparison_row_free(struct comparison_row *row)
{
	workload_id_free(&row->workload);
	free(row->baseline);
	free(row->candidate);
	free(row->lane);
	free(row->benchmark);
	free(row->metric);
	free(row->unit);
	free(row->reason);
	changes_free(&row->changes);
	caveat_list_free(&row->caveats);
}

void comparison_budget_free(struct comparison_budget *budget)
{
	workload_id_free(&budget->workload);
	budget_result_free(&budget->result);
}

void comparison_caveat_free(struct comparison_caveat *caveat)
{
	free(caveat->kind);
	free(caveat->message);
	strlist_free(&caveat->workloads);
}

void comparison_ending_free(struct comparison_ending *ending)
{
	for (size_t i = 0; i < ending->budget_count; i++)
		comparison_budget_free(&ending->budgets[i]);
	free(ending->budgets);
	strlist_free(&ending->only_in_baseline);
	strlist_free(&ending->only_in_candidate);
	for (size_t i = 0; i < ending->caveat_count; i++)
		comparison_caveat_free(&ending->caveats[i]);
	free(ending->caveats);
	free(ending->not_evaluated_message);
	*ending = (struct comparison_ending){ 0 };
}
