#include "plugins/wss/rewrite.h"

#include <math.h>

#include "lib/base/file.h"
#include "lib/base/lines.h"
#include "lib/base/units.h"
#include "lib/stats/describe.h"

static struct human whole_kib(double pages, const struct recording *recording)
{
	return units_format(floor(pages * (double)recording->page_size / 1024), "count");
}

/* As valgrind-ws has it: the sample variance, scaled to kB as if it were a size. */
static void write_summary(FILE *file, const struct recording *recording,
			  const struct region *region, bool of_data)
{
	AUTO_FREE double *pages = xcalloc(region->row_count, sizeof *pages);
	for (size_t i = 0; i < region->row_count; i++) {
		const struct recording_row *row = &recording->rows[region->rows[i]];
		pages[i] = of_data ? row->data_pages : row->insn_pages;
	}
	struct description figures = stats_describe(pages, region->row_count);
	double variance = region->row_count > 1 ? figures.stddev * figures.stddev : 0;
	fprintf(file, "%s WSS avg/var/peak:  %.1f/%.1f/%.0f pages (%s/%s/%s kB)\n",
		of_data ? "Data" : "Insn", figures.mean, variance, figures.max,
		whole_kib(figures.mean, recording).text, whole_kib(variance, recording).text,
		whole_kib(figures.max, recording).text);
}

/* The summary's totals of pages and accesses cannot be had from rows, so they are left out. */
bool rewrite_recording(const struct recording *recording, const struct region *region,
		       const char *path, struct error *error)
{
	AUTO_LINES struct lines lines = { 0 };
	if (!lines_open(&lines, recording->path, RECORDING_LINE_LIMIT, error))
		return false;
	FILE *file = fopen(path, "we");
	if (!file)
		return error_errno(error, "%s", path);
	for (size_t next = 0; lines_next(&lines, error);) {
		if (lines.number == recording->table_end_line) {
			fputc('\n', file);
			write_summary(file, recording, region, false);
			write_summary(file, recording, region, true);
		}
		bool is_kept_row = next < region->row_count &&
				   recording->rows[region->rows[next]].line == lines.number;
		next += is_kept_row;
		if (is_kept_row || lines.number <= recording->columns_line ||
		    lines.number >= recording->table_end_line)
			fprintf(file, "%s\n", lines.line);
	}
	return file_close(file, path, error) && !error->message;
}
