#include "core/view/export/markdown_verdicts.h"

#include <string.h>

#include "core/view/export/markdown_text.h"
#include "core/view/screen.h"
#include "core/view/wording.h"

enum { BYTE_LIMIT = 11000, KEPT_LIMIT = 400, FUNCTION_WIDTH = 60 };

/* CONCERN_COUNT for a row that is not worth a line. */
static enum concern concern_of(const struct comparison_row *row)
{
	bool gated = row->gated;
	if (row->verdict == VERDICT_WORSE)
		return gated ? GATED_WORSE : UNGATED_WORSE;
	if (row->verdict == VERDICT_BETTER)
		return gated ? GATED_BETTER : UNGATED_BETTER;
	if (!gated)
		return CONCERN_COUNT;
	if (row->verdict != VERDICT_SAME)
		return GATED_INCONCLUSIVE;
	bool identical = row->exact && row->ratio == 1;
	return identical ? GATED_IDENTICAL : GATED_SAME;
}

static void add_side(struct text *cells, const struct comparison_row *row, double value,
		     const char *side)
{
	AUTO_FREE char *cell = xasprintf("%s (%s)", verdict_value(row, value).text, side);
	markdown_cell(cells, cell);
}

static void add_outcome(struct text *cells, const struct comparison_row *row, enum concern concern)
{
	const char *stress = concern == GATED_WORSE ? "**" : "";
	AUTO_FREE char *verdict = verdict_with_reason(row);
	bool unpaired = !row->paired && !strstr(verdict, "unpaired");
	text_addf(cells, "| %s", stress);
	markdown_text(cells, verdict);
	AUTO_FREE char *layouts = verdict_layouts(row, true);
	text_addf(cells, "%s%s%s ", stress, row->gated ? "" : ", not gated",
		  unpaired ? ", unpaired" : "");
	if (layouts)
		text_addf(cells, "(%s) ", layouts);
}

static void add_mover(struct text *cells, const struct comparison_row *row)
{
	if (!row->changes.count) {
		markdown_cell(cells, "");
		return;
	}
	const struct change *change = row->changes.items;
	AUTO_FREE char *function = display_cut_name(change->function, FUNCTION_WIDTH);
	AUTO_FREE char *cell =
		xasprintf("%s: %s of %s", function,
			  format_signed(change->difference, change->unit).text, change->column);
	markdown_cell(cells, cell);
}

void markdown_verdicts_add(const struct comparison_row *row, void *verdicts)
{
	struct markdown_verdicts *all = verdicts;
	enum concern concern = concern_of(row);
	if (concern == CONCERN_COUNT || all->counts[concern]++ >= KEPT_LIMIT)
		return;
	AUTO_FREE char *workload = workload_id_label(&row->workload), *metric = verdict_metric(row);
	AUTO_FREE char *change = verdict_change(row);
	struct text cells = { 0 };
	markdown_cell(&cells, workload);
	markdown_cell(&cells, metric);
	add_side(&cells, row, row->baseline_value, row->baseline);
	add_side(&cells, row, row->candidate_value, row->candidate);
	markdown_cell(&cells, change);
	add_outcome(&cells, row, concern);
	add_mover(&cells, row);
	strlist_add_owned(&all->rows[concern], text_take(&cells));
}

void markdown_verdicts_write(FILE *out, const struct markdown_verdicts *verdicts)
{
	struct markdown_section section = {
		"Verdicts",
		"| workload | metric | baseline | candidate | change (95% interval) | verdict | "
		"moved most |\n| --- | --- | ---: | ---: | ---: | --- | --- |\n",
		BYTE_LIMIT
	};
	for (enum concern concern = 0; concern < GATED_IDENTICAL; concern++) {
		const struct strlist *rows = &verdicts->rows[concern];
		for (size_t i = 0; i < rows->count; i++) {
			struct text cells = { 0 };
			text_add(&cells, rows->items[i]);
			markdown_add_row(&section, &cells);
		}
		section.left_out += verdicts->counts[concern] - rows->count;
	}
	markdown_write(out, &section);
	text_free(&section.body);
	size_t identical = verdicts->counts[GATED_IDENTICAL];
	if (identical)
		fprintf(out, "\n%zu exact count%s identical on both sides.\n", identical,
			identical == 1 ? " is" : "s are");
}

void markdown_verdicts_free(struct markdown_verdicts *verdicts)
{
	for (size_t i = 0; i < CONCERN_COUNT; i++)
		strlist_free(&verdicts->rows[i]);
}
