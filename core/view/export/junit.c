/* JUnit XML, for a CI server's test page. What fails a run is a failure here; what could not be
 * decided or measured is skipped, and so never looks like a pass. */
#include <math.h>

#include "core/view/export/export.h"
#include "core/view/export/xml.h"
#include "core/view/stored_comparison.h"
#include "lib/base/clock.h"

enum outcome { PASSED, FAILED, BROKE, SKIPPED, OUTCOME_COUNT };
enum { VERDICTS, BUDGETS, WORKLOADS, LANES, SUITE_COUNT };

/* A suite's counts come before its cases, so the cases wait in memory. */
struct suite {
	const char *name;
	FILE *out;
	char *cases;
	size_t length, counts[OUTCOME_COUNT];
};

struct test_case {
	const char *name;
	enum outcome outcome;
	const char *type, *message, *detail; /* unless it passed */
	double wall_ns; /* 0 or NaN for none */
	const char *figures;
	const struct caveat_list *caveats;
};

static void write_element(FILE *out, const char *tag, const char *text)
{
	if (!text || !*text)
		return;
	fprintf(out, "<%s>", tag);
	xml_text(out, "%s", text);
	fprintf(out, "</%s>", tag);
}

static void write_caveats(FILE *out, const struct caveat_list *caveats)
{
	AUTO_TEXT struct text lines = { 0 };
	EACH(caveat, *caveats) {
		AUTO_FREE char *line = caveat_line(caveat->kind, caveat->message);
		text_addf(&lines, "%s\n", line);
	}
	write_element(out, "system-err", lines.data);
}

static void add_case(struct suite *suite, const struct test_case *test)
{
	static const char *const tags[] = {
		[FAILED] = "failure", [BROKE] = "error", [SKIPPED] = "skipped"
	};
	FILE *out = suite->out;
	suite->counts[test->outcome]++;
	fprintf(out, "    <testcase classname=\"profrun.%s\" name=\"", suite->name);
	xml_text(out, "%s", test->name);
	if (test->wall_ns > 0)
		fprintf(out, "\" time=\"%.6f", test->wall_ns / NS_PER_S);
	fputs("\">", out);
	if (test->outcome != PASSED) {
		fprintf(out, "<%s message=\"", tags[test->outcome]);
		xml_text(out, "%s: %s", test->type, test->message);
		fputs("\">", out);
		xml_text(out, "%s", test->detail ? test->detail : test->message);
		fprintf(out, "</%s>", tags[test->outcome]);
	}
	write_element(out, "system-out", test->figures);
	if (test->caveats)
		write_caveats(out, test->caveats);
	fputs("</testcase>\n", out);
}

static void add_verdict(const struct comparison_row *row, void *suite)
{
	static const enum outcome outcomes[] = { [VERDICT_INCONCLUSIVE] = SKIPPED,
						 [VERDICT_SAME] = PASSED,
						 [VERDICT_BETTER] = PASSED,
						 [VERDICT_WORSE] = FAILED };
	if (!row->gated)
		return;
	AUTO_FREE char *workload = workload_id_label(&row->workload), *metric = verdict_metric(row);
	AUTO_FREE char *change = verdict_change(row);
	AUTO_FREE char *name =
		xasprintf("%s: %s, %s against %s", workload, metric, row->candidate, row->baseline);
	AUTO_FREE char *verdict = verdict_with_reason(row);
	AUTO_FREE char *layouts = verdict_layouts(row, false);
	AUTO_FREE char *figures = xasprintf("%s: %s, from %s to %s%s%s", verdict, change,
					    verdict_value(row, row->baseline_value).text,
					    verdict_value(row, row->candidate_value).text,
					    layouts ? "\n" : "", layouts ? layouts : "");
	add_case(suite, &(struct test_case){ .name = name,
					     .outcome = outcomes[row->verdict],
					     .type = verdict,
					     .message = change,
					     .figures = figures,
					     .caveats = &row->caveats });
}

static void add_budget(struct suite *suite, const char *label, const struct budget_result *budget)
{
	AUTO_FREE char *metric = budget_metric(budget);
	AUTO_FREE char *name = xasprintf("%s: %s", label, metric);
	struct budget_figures shown = budget_figures_of(budget);
	AUTO_FREE char *figures = xasprintf("%s, against a %s of %s", shown.value.text,
					    budget->at_least ? "floor" : "limit", shown.limit.text);
	add_case(suite, &(struct test_case){ .name = name,
					     .outcome = budget->broken	 ? FAILED
							: budget->reason ? SKIPPED
									 : PASSED,
					     .type = budget->broken ? "broken" : "not evaluated",
					     .message = figures,
					     .figures = figures });
}

static void add_figure(struct text *figures, const char *name, double value, const char *unit)
{
	if (!isnan(value))
		text_addf(figures, "%s: %s\n", name, units_format(value, unit).text);
}

static void add_workload(struct suite *suite, const char *label, const struct record *record)
{
	bool ok = record->status == RECORD_OK;
	AUTO_TEXT struct text figures = { 0 };
	for (size_t i = 0; ok && i < TIMING_FIGURE_COUNT; i++)
		add_figure(&figures, timing_figures[i].name,
			   metric_list_median(&record->metrics, timing_figures[i].name),
			   timing_figures[i].unit);
	const char *status = record_status_name(record);
	AUTO_FREE char *tail = failure_tail(record);
	add_case(suite, &(struct test_case){
				.name = label,
				.outcome = ok				     ? PASSED
					   : record->status == RECORD_FAILED ? FAILED
									     : BROKE,
				.type = status,
				.message = failure_cause(record),
				.detail = *tail ? tail : NULL,
				.wall_ns = ok ? metric_list_median(&record->metrics, "wall_ns") : 0,
				.figures = figures.data,
				.caveats = &record->caveats });
}

static void add_capture(struct suite *suite, struct export_source *source, const char *label,
			const struct record *record, struct record_capture *capture)
{
	bool failed = capture_follows_failure(record, capture);
	bool usable = capture->state == CAPTURE_SUMMARY_WRITTEN && !failed;
	AUTO_LANE_SUMMARY struct lane_summary *summary =
		usable ? source_summary(source, record, capture) : lane_summary_new();
	AUTO_TEXT struct text figures = { 0 };
	EACH(metric, summary->metrics)
		if (!isnan(metric->value))
			text_addf(&figures, "%s: %s\n", metric->name, metric_figure(metric).text);
	AUTO_FREE char *name = xasprintf("%s: %s", label, capture->lane);
	add_case(suite,
		 &(struct test_case){
			 .name = name,
			 .outcome = usable ? PASSED : SKIPPED,
			 .type = failed ? "workload_failed" : record_capture_state_name(capture),
			 .message = failed ? failure_cause(record) : capture_cause(capture),
			 .figures = figures.data,
			 .caveats = &capture->caveats });
}

static void add_record(struct suite *suites, struct export_source *source,
		       const struct record *record)
{
	AUTO_FREE char *label = label_of_record(record);
	EACH(budget, record->budgets)
		add_budget(&suites[BUDGETS], label, budget);
	add_workload(&suites[WORKLOADS], label, record);
	EACH(capture, record->captures)
		if (selection_has_lane(source->selection, capture->lane))
			add_capture(&suites[LANES], source, label, record, capture);
}

/* Otherwise a run that was killed half way, or whose gate was blind, would be all green. */
static void add_run(struct suite *suite, const struct stored_run *run,
		    const struct comparison_ending *comparison)
{
	CLEANUP(caveat_list_free) struct caveat_list caveats = run_caveats(run);
	for (size_t i = 0; i < comparison->caveat_count; i++)
		*ARRAY_ADD(caveats.items, caveats.count) =
			(struct record_caveat){ xstrdup(comparison->caveats[i].kind),
						xstrdup(comparison->caveats[i].message) };
	if (comparison->not_evaluated_message)
		add_case(suite,
			 &(struct test_case){ .name = "(the gate)",
					      .outcome = BROKE,
					      .type = "not evaluated",
					      .message = comparison->not_evaluated_message });
	if (run_is_partial(run))
		add_case(suite,
			 &(struct test_case){ .name = "(the whole run)",
					      .outcome = BROKE,
					      .type = "unfinished",
					      .message = "workloads or verdicts may be missing" });
	write_caveats(suite->out, &caveats);
}

static size_t case_count(const size_t *counts)
{
	return counts[PASSED] + counts[FAILED] + counts[BROKE] + counts[SKIPPED];
}

static void write_opening(FILE *out, const char *tag, const char *name, const size_t *counts)
{
	fprintf(out,
		"%s name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n",
		tag, name, case_count(counts), counts[FAILED], counts[BROKE], counts[SKIPPED]);
}

static void write_suites(FILE *out, const struct suite *suites)
{
	size_t totals[OUTCOME_COUNT] = { 0 };
	for (size_t i = 0; i < SUITE_COUNT; i++)
		for (size_t outcome = 0; outcome < OUTCOME_COUNT; outcome++)
			totals[outcome] += suites[i].counts[outcome];
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	write_opening(out, "<testsuites", "profrun", totals);
	for (const struct suite *suite = suites; suite < suites + SUITE_COUNT; suite++) {
		if (suite->length == 0)
			continue;
		write_opening(out, "  <testsuite", suite->name, suite->counts);
		fprintf(out, "%s  </testsuite>\n", suite->cases);
	}
	fputs("</testsuites>\n", out);
}

static bool fill_suites(struct suite *suites, struct export_source *source, struct error *error)
{
	for (struct suite *suite = suites; suite < suites + SUITE_COUNT; suite++)
		if (!(suite->out = open_memstream(&suite->cases, &suite->length)))
			return error_errno(error, "cannot gather the test cases");
	AUTO_COMPARISON_ENDING struct comparison_ending comparison = { 0 };
	if (!stored_comparison_read(source->run, source->selection, add_verdict, &suites[VERDICTS],
				    &comparison, error))
		return false;
	EACH_SELECTED(record, source->selection, source->run, error)
		add_record(suites, source, record);
	add_run(&suites[WORKLOADS], source->run, &comparison);
	for (struct suite *suite = suites; suite < suites + SUITE_COUNT; suite++)
		if (fflush(suite->out) != 0 || ferror(suite->out))
			return error_errno(error, "cannot gather the test cases");
	return !error->message;
}

bool export_junit(FILE *out, struct export_source *source, struct error *error)
{
	struct suite suites[SUITE_COUNT] = {
		{ "verdicts" }, { "budgets" }, { "workloads" }, { "lanes" }
	};
	bool filled = fill_suites(suites, source, error);
	if (filled)
		write_suites(out, suites);
	for (struct suite *suite = suites; suite < suites + SUITE_COUNT; suite++) {
		cleanup_fclose(&suite->out);
		free(suite->cases);
	}
	return filled;
}
