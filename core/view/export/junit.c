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
	const json_object *caveat_holder;
};

static void write_element(FILE *out, const char *tag, const char *text)
{
	if (!text || !*text)
		return;
	fprintf(out, "<%s>", tag);
	xml_text(out, "%s", text);
	fprintf(out, "</%s>", tag);
}

static void write_caveats(FILE *out, const struct caveats *caveats)
{
	AUTO_TEXT struct text lines = { 0 };
	for (size_t i = 0; i < caveats->count; i++) {
		AUTO_FREE char *line = caveat_line(&caveats->items[i]);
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
	AUTO_CAVEATS struct caveats caveats = { 0 };
	caveats_add_list(&caveats, NULL, NULL, test->caveat_holder);
	write_caveats(out, &caveats);
	fputs("</testcase>\n", out);
}

static void add_verdict(json_object *row, void *suite)
{
	if (!json_get_bool(row, "gated"))
		return;
	AUTO_FREE char *workload = verdict_workload(row), *metric = verdict_metric(row);
	AUTO_FREE char *change = verdict_change(row);
	AUTO_FREE char *name = xasprintf("%s: %s, %s against %s", workload, metric,
					 json_get_string_or(row, "candidate", "candidate"),
					 json_get_string_or(row, "baseline", "baseline"));
	AUTO_FREE char *verdict = verdict_with_reason(row);
	const char *unit = json_get_string(row, "unit");
	AUTO_FREE char *figures =
		xasprintf("%s: %s, from %s to %s", verdict, change,
			  units_format(json_get_number(row, "baseline_value"), unit).text,
			  units_format(json_get_number(row, "candidate_value"), unit).text);
	bool good = verdict_is(row, "same") || verdict_is(row, "better");
	add_case(suite, &(struct test_case){ .name = name,
					     .outcome = verdict_is(row, "worse") ? FAILED
							: good			 ? PASSED
										 : SKIPPED,
					     .type = verdict,
					     .message = change,
					     .figures = figures,
					     .caveat_holder = row });
}

static void add_budget(struct suite *suite, const char *label, const json_object *budget)
{
	AUTO_FREE char *metric = verdict_metric(budget);
	AUTO_FREE char *name = xasprintf("%s: %s", label, metric);
	struct budget_figures shown = budget_figures_of(budget);
	AUTO_FREE char *figures =
		xasprintf("%s, against a limit of %s", shown.value.text, shown.limit.text);
	add_case(suite,
		 &(struct test_case){ .name = name,
				      .outcome = json_get_bool(budget, "broken") ? FAILED : PASSED,
				      .type = "broken",
				      .message = figures,
				      .figures = figures });
}

static void add_figure(struct text *figures, const char *name, double value, const char *unit)
{
	if (!isnan(value))
		text_addf(figures, "%s: %s\n", name, units_format(value, unit).text);
}

static void add_workload(struct suite *suite, const char *label, const json_object *record)
{
	bool ok = record_is_ok(record);
	AUTO_TEXT struct text figures = { 0 };
	for (size_t i = 0; ok && i < TIMING_FIGURE_COUNT; i++)
		add_figure(&figures, timing_figures[i].name,
			   source_timing(record, timing_figures[i].name, "median"),
			   timing_figures[i].unit);
	const char *status = json_get_string_or(record, "status", "unknown");
	AUTO_FREE char *tail = failure_tail(record);
	add_case(suite, &(struct test_case){
				.name = label,
				.outcome = ok				 ? PASSED
					   : str_equal(status, "failed") ? FAILED
									 : BROKE,
				.type = status,
				.message = failure_cause(record),
				.detail = *tail ? tail : NULL,
				.wall_ns = ok ? source_timing(record, "wall_ns", "median") : 0,
				.figures = figures.data,
				.caveat_holder = record });
}

static void add_capture(struct suite *suite, struct export_source *source, const char *label,
			const json_object *record, json_object *capture)
{
	bool usable = record_capture_is_usable(capture);
	AUTO_JSON json_object *summary = usable ? source_summary(source, record, capture) : NULL;
	AUTO_TEXT struct text figures = { 0 };
	JSON_EACH_MEMBER(metric, json_get(summary, "metrics"))
		add_figure(&figures, JSON_KEY(metric), json_get_number(JSON_VALUE(metric), "value"),
			   json_get_string(JSON_VALUE(metric), "unit"));
	AUTO_FREE char *name = xasprintf("%s: %s", label, json_get_string_or(capture, "kind", ""));
	add_case(suite,
		 &(struct test_case){ .name = name,
				      .outcome = usable ? PASSED : SKIPPED,
				      .type = json_get_string_or(capture, "state", "unknown"),
				      .message = json_get_string_or(capture, "caveat_message",
								    "no cause is recorded"),
				      .figures = figures.data,
				      .caveat_holder = capture });
}

static void add_record(struct suite *suites, struct export_source *source,
		       const json_object *record)
{
	AUTO_FREE char *label = record_label(record);
	JSON_EACH(budget, json_get(record, "budgets"))
		add_budget(&suites[BUDGETS], label, budget);
	add_workload(&suites[WORKLOADS], label, record);
	JSON_EACH(capture, json_get(record, "captures"))
		if (selection_has_capture(source->selection, capture))
			add_capture(&suites[LANES], source, label, record, capture);
}

/* Otherwise a run that was killed half way would be all green. */
static void add_run(struct suite *suite, const struct stored_run *run,
		    const json_object *comparison)
{
	AUTO_CAVEATS struct caveats caveats = { 0 };
	caveats_add_run(&caveats, run);
	caveats_add_list(&caveats, NULL, NULL, comparison);
	if (caveats_run_is_partial(run))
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
	AUTO_JSON json_object *comparison = NULL;
	if (!stored_comparison_read(source->run, source->selection, add_verdict, &suites[VERDICTS],
				    &comparison, error))
		return false;
	EACH_SELECTED(record, source->selection, source->run, error)
		add_record(suites, source, record);
	add_run(&suites[WORKLOADS], source->run, comparison);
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
