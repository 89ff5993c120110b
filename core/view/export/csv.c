/* RFC 4180, with a row for each figure, so that the columns do not depend on the lanes. */
#include <math.h>
#include <string.h>

#include "core/view/export/export.h"
#include "core/view/export/names.h"

static const char *const statistics[] = { "low", "high", "mean", "stddev", "min", "max" };

struct sheet {
	FILE *out;
	struct names params;
	json_object *record, *capture; /* of the rows being written */
	const json_object *run_host;
	struct caveats of_run;
};

static bool is_plain_number(const char *text)
{
	char *end;
	strtod(text, &end);
	return !*end && !text[strspn(text, "-.0123456789")];
}

/* A spreadsheet runs a cell that starts with = + - or @, quoted or not; an apostrophe stops it. */
static void write_text(FILE *out, const char *text, const char *after)
{
	AUTO_FREE char *cell = str_printable(text ? text : "");
	char first = cell[strspn(cell, " ")];
	bool formula = first && strchr("=+-@", first) && !is_plain_number(cell);
	const char *quote = strpbrk(cell, "\",;") ? "\"" : "";
	fprintf(out, "%s%s", quote, formula ? "'" : "");
	for (const char *at = cell; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fprintf(out, "%s%s", quote, after);
}

static void write_number(FILE *out, double value)
{
	AUTO_JSON json_object *number = json_number(value);
	fprintf(out, "%s,", number ? json_line(number) : "");
}

static void write_heading(const struct sheet *sheet)
{
	fputs("workload,variant,status,lane,state,benchmark,metric,unit,value,", sheet->out);
	for (size_t i = 0; i < COUNT_OF(statistics); i++)
		fprintf(sheet->out, "%s,", statistics[i]);
	fputs("runs,host,caveats", sheet->out);
	for (size_t i = 0; i < sheet->params.list.count; i++) {
		AUTO_FREE char *title = xasprintf("param_%s", sheet->params.list.items[i]);
		fputc(',', sheet->out);
		write_text(sheet->out, title, "");
	}
	fputs("\r\n", sheet->out);
}

/* How many processes a figure rests on. */
static double run_count(const struct sheet *sheet, const char *benchmark, const json_object *figure)
{
	size_t count = 0;
	if (figure && !sheet->capture && !benchmark)
		count = json_length(json_get(sheet->record, "executions"));
	JSON_EACH(value, json_get(figure, "values"))
		count += value != NULL;
	return count ? (double)count : NAN;
}

static void write_caveat_kinds(const struct sheet *sheet)
{
	AUTO_FREE char *own =
		caveats_list_kinds(sheet->capture ? sheet->capture : sheet->record, " ");
	AUTO_STRLIST struct strlist kinds = { 0 };
	strlist_add_split(&kinds, own, ' ');
	for (size_t i = 0; i < sheet->of_run.count; i++)
		if (!strlist_contains(&kinds, sheet->of_run.items[i].kind))
			strlist_add(&kinds, sheet->of_run.items[i].kind);
	AUTO_FREE char *cell = strlist_join(&kinds, " ");
	write_text(sheet->out, cell, "");
}

/* `figure` is NULL for a row that only reports a status or a state. */
static void write_row(const struct sheet *sheet, const char *benchmark, const char *metric,
		      const char *unit, const json_object *figure)
{
	const json_object *record = sheet->record, *capture = sheet->capture;
	const char *const texts[] = { json_get_string(record, "name"),
				      json_get_string(record, "variant"),
				      json_get_string(record, "status"),
				      json_get_string(capture, "kind"),
				      json_get_string(capture, "state"),
				      benchmark,
				      metric,
				      unit };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		write_text(sheet->out, texts[i], ",");
	write_number(sheet->out, json_get_number(figure, capture ? "value" : "median"));
	for (size_t i = 0; i < COUNT_OF(statistics); i++)
		write_number(sheet->out, json_get_number(figure, statistics[i]));
	write_number(sheet->out, run_count(sheet, benchmark, figure));
	const json_object *host = json_get(record, "host");
	write_text(sheet->out, json_get_string(host ? host : sheet->run_host, "hostname"), ",");
	write_caveat_kinds(sheet);
	for (size_t i = 0; i < sheet->params.list.count; i++) {
		fputc(',', sheet->out);
		write_text(sheet->out,
			   json_get_string(json_get(record, "params"), sheet->params.list.items[i]),
			   "");
	}
	fputs("\r\n", sheet->out);
}

static void write_metrics(const struct sheet *sheet, const char *benchmark,
			  const json_object *holder)
{
	JSON_EACH_MEMBER(metric, json_get(holder, "metrics"))
		write_row(sheet, benchmark, JSON_KEY(metric),
			  json_get_string(JSON_VALUE(metric), "unit"), JSON_VALUE(metric));
}

static void write_timing(const struct sheet *sheet)
{
	const json_object *record = sheet->record;
	if (!record_is_ok(record) || isnan(source_timing(record, "wall_ns", "median"))) {
		write_row(sheet, NULL, NULL, NULL, NULL);
		return;
	}
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++) {
		json_object *figure = json_get(json_get(record, "metrics"), timing_figures[i].name);
		if (figure)
			write_row(sheet, NULL, timing_figures[i].name, timing_figures[i].unit,
				  figure);
	}
	JSON_EACH(row, json_get(json_get(record, "benchmarks"), "rows"))
		write_metrics(sheet, json_get_string(row, "name"), row);
}

static void write_capture(const struct sheet *sheet, struct export_source *source)
{
	AUTO_JSON json_object *summary = NULL;
	if (record_capture_is_usable(sheet->capture))
		summary = source_summary(source, sheet->record, sheet->capture);
	if (json_first_member(json_get(summary, "metrics")))
		write_metrics(sheet, NULL, summary);
	else
		write_row(sheet, NULL, NULL, NULL, NULL);
}

static bool write_sheet(struct sheet *sheet, struct export_source *source, struct error *error)
{
	EACH_SELECTED(record, source->selection, source->run, error)
		JSON_EACH_MEMBER(param, json_get(record, "params"))
			names_number(&sheet->params, JSON_KEY(param));
	if (error->message)
		return false;
	caveats_add_run(&sheet->of_run, source->run);
	if (!stored_run_rewind(source->run, error))
		return false;
	write_heading(sheet);
	EACH_SELECTED(record, source->selection, source->run, error) {
		sheet->record = record;
		sheet->capture = NULL;
		write_timing(sheet);
		JSON_EACH(capture, json_get(record, "captures")) {
			sheet->capture = capture;
			if (selection_has_capture(source->selection, capture))
				write_capture(sheet, source);
		}
	}
	return !error->message;
}

bool export_csv(FILE *out, struct export_source *source, struct error *error)
{
	struct sheet sheet = { .out = out, .run_host = json_get(source->run->info, "host") };
	bool written = write_sheet(&sheet, source, error);
	names_free(&sheet.params);
	caveats_free(&sheet.of_run);
	return written;
}
