/* Another tool's JSON, compared with itself and printed; also the scanner of stored records.
 * Seeds: foreign/[a-z]*.json
 */
#include "core/compare/excerpt.h"
#include "core/compare/two_runs.h"
#include "core/view/comparison.h"
#include "tests/fuzz/fuzz.h"

static void print_row(json_object *row, void *view)
{
	comparison_view_add(view, row);
}

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	json_object_put(excerpt_parse(text, " context results "));
	AUTO_ERROR struct error error = { 0 };
	AUTO_FCLOSE FILE *sink = fopen("/dev/null", "we");
	AUTO_TWO_RUNS struct two_runs runs = { .trusts_unpaired = true };
	AUTO_COMPARISON_VIEW struct comparison_view view =
		comparison_view_start(&(struct view_target){ sink, sink });
	AUTO_COMPARISON struct comparison comparison = { sink, print_row, &view };
	if (!compare_source_open(&runs.baseline, path, &error) ||
	    !compare_source_open(&runs.candidate, path, &error) ||
	    !two_runs_compare(&runs, &comparison, &error))
		return;
	comparison_view_finish(&view, comparison.ending);
	if (comparison.totals.verdicts[VERDICT_WORSE] || comparison.totals.verdicts[VERDICT_BETTER])
		abort();
}
