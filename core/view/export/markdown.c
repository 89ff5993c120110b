/* A comment for a pull request: the answer first, and within GitHub's 65,536 characters. */
#include <math.h>
#include <string.h>

#include "core/view/export/export.h"
#include "core/view/export/markdown_text.h"
#include "core/view/export/markdown_verdicts.h"
#include "core/view/stored_comparison.h"

enum { BUDGETS, FAILURES, CAVEATS, TIMING, BENCHMARKS, LANES, SECTION_COUNT };
enum { RUN_CAVEAT_BYTES = 5000, PART_WIDTH = 60, GATE_LINE_WIDTH = 400 };

static const struct markdown_section blank_sections[SECTION_COUNT] = {
	{ "Broken budgets",
	  "| workload | metric | measured | limit |\n| --- | --- | ---: | ---: |\n", 5000 },
	{ "Failures", "", 11000 },
	{ "Caveats", "", 5000 },
	{ "Timing",
	  "| workload | wall | 95% interval | user | system | max RSS | runs | caveats |\n"
	  "| --- | ---: | ---: | ---: | ---: | ---: | ---: | --- |\n",
	  10000 },
	{ "Benchmarks",
	  "| workload | benchmark | metric | median | 95% interval |\n| --- | --- | --- | ---: | "
	  "---: |\n",
	  6000 },
	{ "Lanes", "| workload | lane | figures |\n| --- | --- | --- |\n", 9000 },
};

struct page {
	struct export_source *source;
	struct markdown_section sections[SECTION_COUNT];
	struct caveat_groups caveats;
	size_t workloads, failures, broken_budgets, unusable_captures;
	struct markdown_verdicts verdicts;
};

static void page_free(struct page *page)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		text_free(&page->sections[i].body);
	caveat_groups_free(&page->caveats);
	markdown_verdicts_free(&page->verdicts);
}

static void add_number(struct text *row, double value, const char *unit)
{
	markdown_cell(row, units_format(value, unit).text);
}

static void add_median(struct text *row, const struct record_metric *figure, const char *unit)
{
	AUTO_FREE char *range = xasprintf("%s … %s", units_format(figure->low, unit).text,
					  units_format(figure->high, unit).text);
	add_number(row, figure->median, unit);
	markdown_cell(row, isnan(figure->low) || isnan(figure->high) ? "-" : range);
}

static void add_broken_budget(struct page *page, const char *label,
			      const struct budget_result *budget)
{
	AUTO_FREE char *metric = budget_metric(budget);
	struct budget_figures shown = budget_figures_of(budget);
	AUTO_FREE char *limit =
		xasprintf("%s%s", budget->at_least ? "at least " : "", shown.limit.text);
	struct text row = { 0 };
	markdown_cell(&row, label);
	markdown_cell(&row, metric);
	markdown_cell(&row, shown.value.text);
	markdown_cell(&row, limit);
	markdown_add_row(&page->sections[BUDGETS], &row);
	page->broken_budgets++;
}

static void add_failure(struct page *page, const char *label, const struct record *record)
{
	AUTO_FREE char *tail = failure_tail(record);
	AUTO_FREE char *line = xasprintf("%s: %s", label, failure_cause(record));
	AUTO_FREE char *status = words_of(record_status_name(record));
	struct text entry = { 0 };
	text_add(&entry, page->failures++ ? "\n**" : "**");
	markdown_text(&entry, status);
	text_add(&entry, "**: ");
	markdown_text(&entry, line);
	text_add(&entry, *tail ? "\n\n" : "\n");
	if (*tail)
		markdown_block(&entry, tail);
	markdown_add(&page->sections[FAILURES], &entry);
}

static void add_peak_memory(struct text *row, const struct record *record)
{
	double whole = metric_list_median(&record->metrics, "tree_memory_bytes");
	AUTO_TEXT struct text cell = { 0 };
	text_add(&cell,
		 units_format(metric_list_median(&record->metrics, "max_rss_bytes"), "bytes").text);
	if (record->several_processes && isnan(whole))
		text_add(&cell, " (largest process)");
	else if (record->several_processes)
		text_addf(&cell, " (largest process; %s in all)",
			  units_format(whole, "bytes").text);
	markdown_cell(row, cell.data);
}

static void add_timing(struct page *page, const char *label, const struct record *record)
{
	const struct record_metric *wall = metric_list_find(&record->metrics, "wall_ns");
	if (!wall || isnan(wall->median))
		return;
	struct text row = { 0 };
	markdown_cell(&row, label);
	add_median(&row, wall, "ns");
	add_number(&row, metric_list_median(&record->metrics, "user_ns"), "ns");
	add_number(&row, metric_list_median(&record->metrics, "system_ns"), "ns");
	add_peak_memory(&row, record);
	add_number(&row, (double)record->executions.count, "count");
	AUTO_FREE char *kinds = caveat_kinds_in_words(&record->caveats);
	markdown_cell(&row, kinds);
	markdown_add_row(&page->sections[TIMING], &row);

	EACH(benchmark, record->benchmarks) {
		EACH(metric, benchmark->metrics) {
			markdown_cell(&row, label);
			markdown_cell(&row, benchmark->name);
			markdown_cell(&row, metric->name);
			add_median(&row, metric, metric->unit);
			markdown_add_row(&page->sections[BENCHMARKS], &row);
		}
	}
}

static void add_headline(struct text *figures, const struct lane_summary *summary)
{
	EACH(finding, summary->findings)
		text_addf(figures, "%s ", *finding);
	AUTO_FREE const struct summary_metric **metrics = headline_metrics(summary);
	for (size_t i = 0; metrics[i]; i++) {
		const char *title = pairs_get(&summary->titles, metrics[i]->name);
		text_addf(figures, "%s%s", i ? "; " : "", metrics[i]->name);
		if (title)
			text_addf(figures, " (%s)", title);
		text_addf(figures, " %s", metric_figure(metrics[i]).text);
	}
}

static void add_capture(struct page *page, const char *label, const struct record *record,
			struct record_capture *capture)
{
	AUTO_TEXT struct text figures = { 0 };
	if (capture_follows_failure(record, capture))
		return;
	if (capture->state == CAPTURE_SUMMARY_WRITTEN) {
		AUTO_LANE_SUMMARY struct lane_summary *summary =
			source_summary(page->source, record, capture);
		add_headline(&figures, summary);
	} else {
		text_add(&figures, capture_state_words(capture));
		page->unusable_captures++;
	}
	AUTO_FREE char *kinds = caveat_kinds_in_words(&capture->caveats);
	if (*kinds)
		text_addf(&figures, " (%s)", kinds);
	struct text row = { 0 };
	markdown_cell(&row, label);
	markdown_cell(&row, capture->lane);
	markdown_cell(&row, text_string(&figures));
	markdown_add_row(&page->sections[LANES], &row);
}

static void flush_caveats(struct page *page)
{
	for (size_t i = 0; i < page->caveats.count; i++) {
		const struct caveat_group *caveat = &page->caveats.items[i];
		AUTO_FREE char *subject = caveat_group_subject(caveat);
		AUTO_FREE char *rest = *subject ? xasprintf(" (%s): %s", subject, caveat->message)
						: xasprintf(": %s", caveat->message);
		for (char *end = rest; (end = strchr(end, '\n'));)
			*end = ' ';
		struct text entry = { 0 };
		text_add(&entry, "- **");
		markdown_text(&entry, caveat->kind);
		text_add(&entry, "**");
		markdown_text(&entry, rest);
		text_add(&entry, "\n");
		markdown_add(&page->sections[CAVEATS], &entry);
	}
	caveat_groups_flush(&page->caveats, &(struct screen){ 0 }, 0);
}

static void add_record(struct page *page, const struct record *record)
{
	AUTO_FREE char *label = label_of_record(record);
	page->workloads++;
	EACH(budget, record->budgets)
		if (budget->broken)
			add_broken_budget(page, label, budget);
	if (record->status == RECORD_OK)
		add_timing(page, label, record);
	else
		add_failure(page, label, record);
	EACH(capture, record->captures)
		if (selection_has_lane(page->source->selection, capture->lane))
			add_capture(page, label, record, capture);
	caveat_groups_add_record(&page->caveats, record, page->source->selection);
	if (caveat_groups_are_many(&page->caveats))
		flush_caveats(page);
}

static void add_count(struct strlist *parts, size_t count, const char *one, const char *many)
{
	if (count)
		strlist_add_owned(parts, xasprintf("%zu %s", count, count == 1 ? one : many));
}

static void write_title(FILE *out, const struct page *page, const struct comparison_ending *ending)
{
	const size_t *counts = page->verdicts.counts;
	AUTO_STRLIST struct strlist parts = { 0 };
	if (run_is_partial(page->source->run))
		strlist_add(&parts, "unfinished run");
	add_count(&parts, counts[GATED_WORSE], "regression", "regressions");
	add_count(&parts, page->broken_budgets, "broken budget", "broken budgets");
	add_count(&parts, page->failures, "failure", "failures");
	if (ending->not_evaluated_message)
		strlist_add(&parts, "gate not evaluated");
	add_count(&parts, page->unusable_captures, "unusable capture", "unusable captures");
	add_count(&parts, counts[GATED_BETTER], "improvement", "improvements");
	add_count(&parts, counts[GATED_INCONCLUSIVE], "inconclusive", "inconclusive");
	add_count(&parts, counts[GATED_SAME] + counts[GATED_IDENTICAL], "unchanged", "unchanged");
	if (parts.count == 0)
		add_count(&parts, page->workloads, "workload ok", "workloads ok");
	AUTO_FREE char *title = strlist_join(&parts, ", ");
	AUTO_FREE char *part = origin_part(&page->source->run->run_info, page->source->selection);
	AUTO_FREE char *cut = display_cut(part, PART_WIDTH);
	AUTO_TEXT struct text remark = { 0 };
	markdown_text(&remark, cut);
	fprintf(out, "## profrun: %s%s%s%s\n", *title ? title : "no workloads", *part ? " (" : "",
		text_string(&remark), *part ? ")" : "");
	if (!ending->not_evaluated_message)
		return;
	AUTO_FREE char *why = display_cut(ending->not_evaluated_message, GATE_LINE_WIDTH);
	AUTO_TEXT struct text line = { 0 };
	markdown_text(&line, why);
	fprintf(out, "\n**%s**\n", text_string(&line));
}

static void write_footer(FILE *out, const struct run_info *info)
{
	struct run_host *host = origin_shared_host(info);
	AUTO_TEXT struct text facts = { 0 }, footer = { 0 };
	text_addf(&facts, "Times are medians. profrun %.40s", info->version ? info->version : "");
	if (info->git)
		text_addf(&facts, ", commit %.12s%s", info->git->commit,
			  info->git->dirty ? " with local changes" : "");
	if (host->cpu_model)
		text_addf(&facts, ", on %.80s", host->cpu_model);
	run_host_free(host);
	markdown_text(&footer, text_string(&facts));
	fprintf(out, "\n<sub>%s.</sub>\n", text_string(&footer));
}

/* They are known last, but bear on everything, so they go first and are not the ones to be cut. */
static void add_run_caveats(struct page *page, const struct comparison_ending *ending)
{
	struct markdown_section others = page->sections[CAVEATS];
	page->sections[CAVEATS] = blank_sections[CAVEATS];
	page->sections[CAVEATS].byte_limit = RUN_CAVEAT_BYTES;
	caveat_groups_add_run(&page->caveats, page->source->run);
	caveat_groups_add_comparison(&page->caveats, ending, NULL);
	flush_caveats(page);
	text_add(&page->sections[CAVEATS].body, text_string(&others.body));
	page->sections[CAVEATS].left_out += others.left_out;
	text_free(&others.body);
}

bool export_markdown(FILE *out, struct export_source *source, struct error *error)
{
	CLEANUP(page_free) struct page page = { .source = source };
	memcpy(page.sections, blank_sections, sizeof page.sections);
	AUTO_COMPARISON_ENDING struct comparison_ending comparison = { 0 };
	if (!stored_comparison_read(source->run, source->selection, markdown_verdicts_add,
				    &page.verdicts, &comparison, error))
		return false;
	EACH_SELECTED(record, source->selection, source->run, error)
		add_record(&page, record);
	if (error->message)
		return false;
	flush_caveats(&page);
	add_run_caveats(&page, &comparison);

	write_title(out, &page, &comparison);
	markdown_verdicts_write(out, &page.verdicts);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		markdown_write(out, &page.sections[i]);
	write_footer(out, &source->run->run_info);
	return true;
}
