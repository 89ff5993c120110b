/* Another tool's JSON, compared with itself; also the scanner of stored records.
 * Seeds: foreign/[a-z]*.json
 */
#include "core/compare/two_runs.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	record_free(record_excerpt(text, RECORD_FIGURES));
	AUTO_ERROR struct error error = { 0 };
	AUTO_FCLOSE FILE *sink = fopen("/dev/null", "we");
	AUTO_TWO_RUNS struct two_runs runs = { .trusts_unpaired = true };
	AUTO_COMPARISON struct comparison comparison = { { sink } };
	if (!compare_source_open(&runs.baseline, path, &error) ||
	    !compare_source_open(&runs.candidate, path, &error) ||
	    !two_runs_compare(&runs, &comparison, &error))
		return;
	if (runs.outcome.totals.verdicts[VERDICT_WORSE] ||
	    runs.outcome.totals.verdicts[VERDICT_BETTER])
		abort();
}
