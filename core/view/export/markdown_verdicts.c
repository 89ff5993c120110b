#include "core/view/export/markdown_verdicts.h"

#include <string.h>

#include "core/view/export/markdown_text.h"
#include "core/view/screen.h"
#include "core/view/wording.h"

enum { BYTE_LIMIT = 11000, KEPT_LIMIT = 400, FUNCTION_WIDTH = 60 };

/* CONCERN_COUNT for a row that is not worth a line. */
static enum concern concern_of(const json_object *row)
{
	bool gated = json_get_bool(row, "gated");
	if (verdict_is(row, "worse"))
		return gated ? GATED_WORSE : UNGATED_WORSE;
	if (verdict_is(row, "better"))
		return gated ? GATED_BETTER : UNGATED_BETTER;
	if (!gated)
		return CONCERN_COUNT;
	if (!verdict_is(row, "same"))
		return GATED_INCONCLUSIVE;
	bool identical = json_get_bool(row, "exact") && json_get_number(row, "ratio") == 1;
	return identical ? GATED_IDENTICAL : GATED_SAME;
}

static void add_side(struct text *cells, const json_object *row, const char *side)
{
	AUTO_FREE char *key = xasprintf("%s_value", side);
	AUTO_FREE char *cell = xasprintf(
		"%s (%s)",
		units_format(json_get_number(row, key), json_get_string(row, "unit")).text,
		json_get_string_or(row, side, side));
	markdown_cell(cells, cell);
}

static void add_outcome(struct text *cells, const json_object *row, enum concern concern)
{
	const char *stress = concern == GATED_WORSE ? "**" : "";
	AUTO_FREE char *verdict = verdict_with_reason(row);
	bool unpaired = !json_get_bool(row, "paired") && !strstr(verdict, "unpaired");
	text_addf(cells, "| %s", stress);
	markdown_text(cells, verdict);
	text_addf(cells, "%s%s%s ", stress, json_get_bool(row, "gated") ? "" : ", not gated",
		  unpaired ? ", unpaired" : "");
}

static void add_mover(struct text *cells, const json_object *row)
{
	json_object *change = json_at(json_get(row, "changes"), 0);
	AUTO_FREE char *function =
		display_cut(json_get_string_or(change, "function", ""), FUNCTION_WIDTH);
	AUTO_FREE char *cell = xasprintf("%s: %s of %s", function,
					 format_signed(json_get_number(change, "difference"),
						       json_get_string(change, "unit"))
						 .text,
					 json_get_string_or(change, "column", ""));
	markdown_cell(cells, change ? cell : "");
}

void markdown_verdicts_add(json_object *row, void *verdicts)
{
	struct markdown_verdicts *all = verdicts;
	enum concern concern = concern_of(row);
	if (concern == CONCERN_COUNT || all->counts[concern]++ >= KEPT_LIMIT)
		return;
	AUTO_FREE char *workload = verdict_workload(row), *metric = verdict_metric(row);
	AUTO_FREE char *change = verdict_change(row);
	struct text cells = { 0 };
	markdown_cell(&cells, workload);
	markdown_cell(&cells, metric);
	add_side(&cells, row, "baseline");
	add_side(&cells, row, "candidate");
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
