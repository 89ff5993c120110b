/* A comment for a pull request: the answer first, and within GitHub's 65,536 characters. */
#include <math.h>
#include <string.h>

#include "core/view/export/export.h"
#include "core/view/export/markdown_text.h"
#include "core/view/export/markdown_verdicts.h"
#include "core/view/headline.h"
#include "core/view/stored_comparison.h"

enum { BUDGETS, FAILURES, CAVEATS, TIMING, BENCHMARKS, LANES, SECTION_COUNT };
enum { RUN_CAVEAT_BYTES = 2000, PART_WIDTH = 60 };

static const struct markdown_section blank_sections[SECTION_COUNT] = {
	{ "Broken budgets",
	  "| workload | metric | measured | limit |\n| --- | --- | ---: | ---: |\n", 5000 },
	{ "Failures", "", 11000 },
	{ "Caveats", "", 8000 },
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
	struct caveats caveats;
	size_t workloads, failures, broken_budgets, unusable_captures;
	struct markdown_verdicts verdicts;
};

static void page_free(struct page *page)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		text_free(&page->sections[i].body);
	caveats_free(&page->caveats);
	markdown_verdicts_free(&page->verdicts);
}

static void add_number(struct text *row, double value, const char *unit)
{
	markdown_cell(row, units_format(value, unit).text);
}

static void add_median(struct text *row, const json_object *figure, const char *unit)
{
	double low = json_get_number(figure, "low"), high = json_get_number(figure, "high");
	AUTO_FREE char *range =
		xasprintf("%s … %s", units_format(low, unit).text, units_format(high, unit).text);
	add_number(row, json_get_number(figure, "median"), unit);
	markdown_cell(row, isnan(low) || isnan(high) ? "-" : range);
}

static void add_broken_budget(struct page *page, const char *label, const json_object *budget)
{
	AUTO_FREE char *metric = verdict_metric(budget);
	struct budget_figures shown = budget_figures_of(budget);
	struct text row = { 0 };
	markdown_cell(&row, label);
	markdown_cell(&row, metric);
	markdown_cell(&row, shown.value.text);
	markdown_cell(&row, shown.limit.text);
	markdown_add_row(&page->sections[BUDGETS], &row);
	page->broken_budgets++;
}

static void add_failure(struct page *page, const char *label, const json_object *record)
{
	AUTO_FREE char *tail = failure_tail(record);
	AUTO_FREE char *line = xasprintf("%s: %s", label, failure_cause(record));
	struct text entry = { 0 };
	text_add(&entry, page->failures++ ? "\n**" : "**");
	markdown_text(&entry, json_get_string_or(record, "status", "unknown"));
	text_add(&entry, "**: ");
	markdown_text(&entry, line);
	text_add(&entry, *tail ? "\n\n" : "\n");
	if (*tail)
		markdown_block(&entry, tail);
	markdown_add(&page->sections[FAILURES], &entry);
}

static void add_timing(struct page *page, const char *label, const json_object *record)
{
	if (isnan(source_timing(record, "wall_ns", "median")))
		return;
	struct text row = { 0 };
	markdown_cell(&row, label);
	add_median(&row, json_get(json_get(record, "metrics"), "wall_ns"), "ns");
	for (size_t i = 1; i < TIMING_FIGURE_COUNT; i++)
		add_number(&row, source_timing(record, timing_figures[i].name, "median"),
			   timing_figures[i].unit);
	add_number(&row, (double)json_length(json_get(record, "executions")), "count");
	AUTO_FREE char *kinds = caveats_list_kinds(record, ", ");
	markdown_cell(&row, kinds);
	markdown_add_row(&page->sections[TIMING], &row);

	JSON_EACH(benchmark, json_get(json_get(record, "benchmarks"), "rows")) {
		JSON_EACH_MEMBER(metric, json_get(benchmark, "metrics")) {
			markdown_cell(&row, label);
			markdown_cell(&row, json_get_string_or(benchmark, "name", ""));
			markdown_cell(&row, JSON_KEY(metric));
			add_median(&row, JSON_VALUE(metric),
				   json_get_string(JSON_VALUE(metric), "unit"));
			markdown_add_row(&page->sections[BENCHMARKS], &row);
		}
	}
}

static void add_capture(struct page *page, const char *label, const json_object *record,
			json_object *capture)
{
	AUTO_TEXT struct text figures = { 0 };
	AUTO_JSON json_object *summary = NULL;
	if (record_capture_is_usable(capture)) {
		summary = source_summary(page->source, record, capture);
	} else {
		text_addf(&figures, "none: %s", json_get_string_or(capture, "state", "unknown"));
		page->unusable_captures++;
	}
	AUTO_STRLIST struct strlist names = { 0 };
	headline_names(summary, "metrics", &names);
	for (size_t i = 0; i < names.count; i++) {
		json_object *metric = json_get(json_get(summary, "metrics"), names.items[i]);
		text_addf(&figures, "%s%s %s", i ? "; " : "", names.items[i],
			  units_format(json_get_number(metric, "value"),
				       json_get_string(metric, "unit"))
				  .text);
	}
	AUTO_FREE char *kinds = caveats_list_kinds(capture, ", ");
	if (*kinds)
		text_addf(&figures, " (%s)", kinds);
	struct text row = { 0 };
	markdown_cell(&row, label);
	markdown_cell(&row, json_get_string_or(capture, "kind", ""));
	markdown_cell(&row, text_string(&figures));
	markdown_add_row(&page->sections[LANES], &row);
}

static void flush_caveats(struct page *page)
{
	for (size_t i = 0; i < page->caveats.count; i++) {
		const struct caveat *caveat = &page->caveats.items[i];
		AUTO_FREE char *subject = caveat_subject(caveat);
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
	caveats_free(&page->caveats);
}

static void add_record(struct page *page, const json_object *record)
{
	AUTO_FREE char *label = record_label(record);
	page->workloads++;
	JSON_EACH(budget, json_get(record, "budgets"))
		if (json_get_bool(budget, "broken"))
			add_broken_budget(page, label, budget);
	if (record_is_ok(record))
		add_timing(page, label, record);
	else
		add_failure(page, label, record);
	JSON_EACH(capture, json_get(record, "captures"))
		if (selection_has_capture(page->source->selection, capture))
			add_capture(page, label, record, capture);
	caveats_add_record(&page->caveats, record, page->source->selection);
	if (caveats_are_many(&page->caveats))
		flush_caveats(page);
}

static void add_count(struct strlist *parts, size_t count, const char *one, const char *many)
{
	if (count)
		strlist_add_owned(parts, xasprintf("%zu %s", count, count == 1 ? one : many));
}

static void write_title(FILE *out, const struct page *page)
{
	const size_t *counts = page->verdicts.counts;
	AUTO_STRLIST struct strlist parts = { 0 };
	if (caveats_run_is_partial(page->source->run))
		strlist_add(&parts, "unfinished run");
	add_count(&parts, counts[GATED_WORSE], "regression", "regressions");
	add_count(&parts, page->broken_budgets, "broken budget", "broken budgets");
	add_count(&parts, page->failures, "failure", "failures");
	add_count(&parts, page->unusable_captures, "unusable capture", "unusable captures");
	add_count(&parts, counts[GATED_BETTER], "improvement", "improvements");
	add_count(&parts, counts[GATED_INCONCLUSIVE], "inconclusive", "inconclusive");
	add_count(&parts, counts[GATED_SAME] + counts[GATED_IDENTICAL], "unchanged", "unchanged");
	if (parts.count == 0)
		add_count(&parts, page->workloads, "workload ok", "workloads ok");
	AUTO_FREE char *title = strlist_join(&parts, ", ");
	AUTO_FREE char *part = origin_part(page->source->run->info, page->source->selection);
	AUTO_FREE char *cut = display_cut(part, PART_WIDTH);
	AUTO_TEXT struct text remark = { 0 };
	markdown_text(&remark, cut);
	fprintf(out, "## profrun: %s%s%s%s\n", *title ? title : "no workloads", *part ? " (" : "",
		text_string(&remark), *part ? ")" : "");
}

static void write_footer(FILE *out, const json_object *info)
{
	AUTO_JSON json_object *host = origin_shared_host(info);
	json_object *git = json_get(info, "git");
	AUTO_TEXT struct text facts = { 0 }, footer = { 0 };
	text_addf(&facts, "Times are medians. profrun %.40s",
		  json_get_string_or(info, "version", ""));
	if (json_get_string(git, "commit"))
		text_addf(&facts, ", commit %.12s%s", json_get_string(git, "commit"),
			  json_get_bool(git, "dirty") ? " with local changes" : "");
	if (json_get_string(host, "cpu_model"))
		text_addf(&facts, ", on %.80s", json_get_string(host, "cpu_model"));
	markdown_text(&footer, text_string(&facts));
	fprintf(out, "\n<sub>%s.</sub>\n", text_string(&footer));
}

/* They are known last, but bear on everything, so they go first and are not the ones to be cut. */
static void add_run_caveats(struct page *page)
{
	struct markdown_section others = page->sections[CAVEATS];
	page->sections[CAVEATS] = blank_sections[CAVEATS];
	page->sections[CAVEATS].byte_limit = RUN_CAVEAT_BYTES;
	caveats_add_run(&page->caveats, page->source->run);
	flush_caveats(page);
	text_add(&page->sections[CAVEATS].body, text_string(&others.body));
	page->sections[CAVEATS].left_out += others.left_out;
	text_free(&others.body);
}

bool export_markdown(FILE *out, struct export_source *source, struct error *error)
{
	CLEANUP(page_free) struct page page = { .source = source };
	memcpy(page.sections, blank_sections, sizeof page.sections);
	AUTO_JSON json_object *comparison = NULL;
	if (!stored_comparison_read(source->run, source->selection, markdown_verdicts_add,
				    &page.verdicts, &comparison, error))
		return false;
	caveats_add_list(&page.caveats, NULL, NULL, comparison);
	EACH_SELECTED(record, source->selection, source->run, error)
		add_record(&page, record);
	if (error->message)
		return false;
	flush_caveats(&page);
	add_run_caveats(&page);

	write_title(out, &page);
	markdown_verdicts_write(out, &page.verdicts);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		markdown_write(out, &page.sections[i]);
	write_footer(out, source->run->info);
	return true;
}
