#include "core/run/google_output.h"

#include <string.h>

#include "core/compare/harness.h"

struct tables {
	size_t count; /* one for each program that ran */
	bool has_open_count;
};

static bool line_has(const char *line, size_t length, const char *words)
{
	return memmem(line, length, words, strlen(words)) != NULL;
}

static struct tables find_tables(const char *text)
{
	static const char *const units[] = { " ns ", " us ", " ms ", " s " };
	struct tables tables = { 0 };
	if (!strstr(text, "-\nBenchmark "))
		return tables;
	for (size_t length; *text; text += length + (text[length] != '\0')) {
		length = strcspn(text, "\n");
		tables.count += str_starts(text, "Benchmark ") && line_has(text, length, " CPU ") &&
				line_has(text, length, " Iterations");
		for (size_t i = 0; tables.count && i < COUNT_OF(units); i++)
			tables.has_open_count |= line_has(text, length, units[i]) &&
						 !line_has(text, length, GOOGLE_FIXED_COUNT);
	}
	return tables;
}

void google_output_note(struct trial *trial, const struct execution *execution,
			const struct bench_rows *rows)
{
	struct tables tables = find_tables(text_string(&execution->out.head));
	trial->record->self_timed |= tables.has_open_count || rows->has_open_count;
	/* Each program would replace the file, and so the rows of any other. */
	if (tables.count != 1 || execution->out.tail.length || rows->row_count ||
	    rows->error_count || trial->asks_google || trial_getenv(trial, "BENCHMARK_OUT"))
		return;
	trial->asks_google = true;
	strlist_free(&trial->environment);
	trial_build_environment(trial, NULL, trial->bench_path, &trial->environment);
}
