#include "core/view/stored_comparison.h"

#include "core/view/profile/names.h"
#include "lib/base/file.h"

struct reader {
	const struct selection *selection;
	comparison_row_function *on_row;
	void *context;
	bool left_out;
	struct names messages;
	struct comparison_ending restated; /* only caveats: those of the selected rows */
};

static bool has_row(const struct selection *selection, const struct comparison_row *row)
{
	return (selection_has_variant(selection, row->workload.variant) ||
		selection_has_variant(selection, row->baseline) ||
		selection_has_variant(selection, row->candidate)) &&
	       (!row->lane || selection_has_lane(selection, row->lane)) &&
	       selection_has_workload(selection, row->workload.name, &row->workload.params);
}

static void restate_caveats(struct reader *reader, const struct comparison_row *row)
{
	EACH(caveat, row->caveats) {
		AUTO_FREE char *label =
			label_format(row->workload.name, &row->workload.params, NULL);
		AUTO_FREE char *message = xasprintf("%s: %s", label, caveat->message);
		if (names_number(&reader->messages, message) < reader->restated.caveat_count)
			continue;
		struct comparison_caveat *added =
			ARRAY_ADD(reader->restated.caveats, reader->restated.caveat_count);
		*added = (struct comparison_caveat){ xstrdup(caveat->kind), STEAL(message),
						     .workload_count = 1 };
		strlist_add(&added->workloads, label);
	}
}

static void take_row(const struct comparison_row *row, void *context)
{
	struct reader *reader = context;
	if (!has_row(reader->selection, row)) {
		reader->left_out = true;
		return;
	}
	if (!selection_is_everything(reader->selection))
		restate_caveats(reader, row);
	if (reader->on_row)
		reader->on_row(row, reader->context);
}

static void select_budgets(struct reader *reader, struct comparison_ending *ending)
{
	size_t kept = 0;
	for (size_t i = 0; i < ending->budget_count; i++) {
		const struct workload_id *id = &ending->budgets[i].workload;
		if (selection_has_variant(reader->selection, id->variant) &&
		    selection_has_workload(reader->selection, id->name, &id->params))
			ending->budgets[kept++] = ending->budgets[i];
		else
			comparison_budget_free(&ending->budgets[i]);
	}
	reader->left_out |= kept < ending->budget_count;
	ending->budget_count = kept;
}

/* The document's own caveats name workloads that may be gone, so they are taken from its rows. */
static void replace_caveats(struct comparison_ending *ending, struct comparison_ending *restated)
{
	for (size_t i = 0; i < ending->caveat_count; i++) {
		if (ending->caveats[i].workloads.count)
			comparison_caveat_free(&ending->caveats[i]);
		else
			*ARRAY_ADD(restated->caveats, restated->caveat_count) = ending->caveats[i];
	}
	free(ending->caveats);
	ending->caveats = restated->caveats;
	ending->caveat_count = restated->caveat_count;
	*restated = (struct comparison_ending){ 0 };
}

bool stored_comparison_exists(const struct stored_run *run)
{
	AUTO_FREE char *path = path_join(run->directory, COMPARISON_FILE);
	return file_exists(path);
}

bool stored_comparison_read(const struct stored_run *run, const struct selection *selection,
			    comparison_row_function *on_row, void *context,
			    struct comparison_ending *ending, struct error *error)
{
	if (!stored_comparison_exists(run))
		return true;
	AUTO_FREE char *path = path_join(run->directory, COMPARISON_FILE);
	struct reader reader = { selection, on_row, context };
	bool read = comparison_read(path, take_row, &reader, ending, error);
	select_budgets(&reader, ending);
	if (reader.left_out) {
		ending->has_totals = false;
		text_replace(&ending->not_evaluated_message, NULL);
		replace_caveats(ending, &reader.restated);
	}
	comparison_ending_free(&reader.restated);
	names_free(&reader.messages);
	return read;
}

static void write_row(const struct comparison_row *row, void *writer)
{
	comparison_write_row(writer, row);
}

bool stored_comparison_write(FILE *out, const struct stored_run *run,
			     const struct selection *selection, struct error *error)
{
	struct comparison_writer writer = { out };
	AUTO_COMPARISON_ENDING struct comparison_ending ending = { 0 };
	if (!stored_comparison_read(run, selection, write_row, &writer, &ending, error))
		return false;
	comparison_write_ending(&writer, &ending);
	return true;
}
