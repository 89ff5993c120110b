/* RFC 4180, with a row for each figure, so that the columns do not depend on the lanes. */
#include <math.h>
#include <string.h>

#include "core/view/export/csv_text.h"
#include "core/view/export/export.h"
#include "core/view/profile/names.h"

static const char *const statistics[] = { "low", "high", "mean", "stddev", "min", "max" };

struct sheet {
	FILE *out;
	struct names params;
	const struct record *record; /* of the rows being written */
	const struct record_capture *capture;
	const struct run_host *run_host;
	struct caveat_list of_run;
};

/* A row's own cells. */
struct figure {
	const char *benchmark, *metric, *unit;
	double value, statistics[COUNT_OF(statistics)];
	size_t runs; /* how many processes it rests on; 0 for a lane's */
	bool partial, upper_bound;
};

/* For a row that only reports a status or a state. */
static const struct figure no_figure = { .value = NAN,
					 .statistics = { NAN, NAN, NAN, NAN, NAN, NAN } };

static void write_heading(const struct sheet *sheet)
{
	fputs("workload,variant,status,lane,state,benchmark,metric,unit,value,", sheet->out);
	for (size_t i = 0; i < COUNT_OF(statistics); i++)
		fprintf(sheet->out, "%s,", statistics[i]);
	fputs("runs,host,caveats", sheet->out);
	for (size_t i = 0; i < sheet->params.list.count; i++) {
		AUTO_FREE char *title = xasprintf("param_%s", sheet->params.list.items[i]);
		fputc(',', sheet->out);
		csv_write_text(sheet->out, title, "");
	}
	fputs("\r\n", sheet->out);
}

static void write_caveat_kinds(const struct sheet *sheet, const struct figure *figure)
{
	CLEANUP(caveat_list_free) struct caveat_list all = { 0 };
	caveat_add_all(&all, sheet->capture ? &sheet->capture->caveats : &sheet->record->caveats);
	caveat_add_all(&all, &sheet->of_run);
	AUTO_FREE char *kinds = caveat_kinds(&all, " ");
	AUTO_FREE char *cell = xasprintf("%s%s%s", kinds, figure->partial ? " partial" : "",
					 figure->upper_bound ? " upper_bound" : "");
	csv_write_text(sheet->out, cell + (*cell == ' '), "");
}

static void write_row(const struct sheet *sheet, const struct figure *figure)
{
	const struct record *record = sheet->record;
	const struct record_capture *capture = sheet->capture;
	const char *const texts[] = { record->name,
				      record->variant,
				      record_status_name(record),
				      capture ? capture->lane : NULL,
				      capture ? record_capture_state_name(capture) : NULL,
				      figure->benchmark,
				      figure->metric,
				      figure->unit };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		csv_write_text(sheet->out, texts[i], ",");
	csv_write_number(sheet->out, figure->value);
	for (size_t i = 0; i < COUNT_OF(statistics); i++)
		csv_write_number(sheet->out, figure->statistics[i]);
	csv_write_number(sheet->out, figure->runs ? (double)figure->runs : NAN);
	csv_write_text(sheet->out, (record->host ? record->host : sheet->run_host)->hostname, ",");
	write_caveat_kinds(sheet, figure);
	EACH(name, sheet->params.list) {
		fputc(',', sheet->out);
		csv_write_text(sheet->out, pairs_get(&record->params, *name), "");
	}
	fputs("\r\n", sheet->out);
}

static struct figure figure_of(const struct record_metric *metric)
{
	return (struct figure){ .metric = metric->name,
				.unit = metric->unit,
				.value = metric->median,
				.statistics = { metric->low, metric->high, metric->mean,
						metric->stddev, metric->min, metric->max } };
}

static void write_timing_figure(const struct sheet *sheet, const struct timing_figure *timing)
{
	const struct record_metric *metric =
		metric_list_find(&sheet->record->metrics, timing->name);
	if (!metric)
		return;
	struct figure figure = figure_of(metric);
	figure.unit = timing->unit;
	EACH(execution, sheet->record->executions)
		figure.runs += !isnan(execution_figure(execution, timing));
	write_row(sheet, &figure);
}

static void write_timing(const struct sheet *sheet)
{
	const struct record *record = sheet->record;
	if (record->status != RECORD_OK || isnan(metric_list_median(&record->metrics, "wall_ns"))) {
		write_row(sheet, &no_figure);
		return;
	}
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++)
		write_timing_figure(sheet, &timing_figures[i]);
	EACH(row, record->benchmarks) {
		EACH(metric, row->metrics) {
			struct figure figure = figure_of(metric);
			figure.benchmark = row->name;
			EACH(value, metric->values)
				figure.runs += !isnan(*value);
			write_row(sheet, &figure);
		}
	}
}

static void write_capture(const struct sheet *sheet, struct export_source *source,
			  struct record_capture *capture)
{
	AUTO_LANE_SUMMARY struct lane_summary *summary = NULL;
	if (capture->state == CAPTURE_SUMMARY_WRITTEN &&
	    !capture_follows_failure(sheet->record, capture))
		summary = source_summary(source, sheet->record, capture);
	if (!summary || !summary->metrics.count) {
		write_row(sheet, &no_figure);
		return;
	}
	EACH(metric, summary->metrics)
		write_row(sheet, &(struct figure){ .metric = metric->name,
						   .unit = metric->unit,
						   .value = metric->value,
						   .statistics = { metric->low, metric->high, NAN,
								   NAN, NAN, NAN },
						   .partial = metric->partial,
						   .upper_bound = metric->upper_bound });
}

static bool write_sheet(struct sheet *sheet, struct export_source *source, struct error *error)
{
	source->run->part = RECORD_NAMES;
	EACH_SELECTED(record, source->selection, source->run, error)
		EACH(param, record->params)
			names_number(&sheet->params, param->name);
	if (error->message)
		return false;
	sheet->of_run = run_caveats(source->run);
	if (!stored_run_rewind(source->run, error))
		return false;
	write_heading(sheet);
	EACH_SELECTED(record, source->selection, source->run, error) {
		sheet->record = record;
		sheet->capture = NULL;
		write_timing(sheet);
		EACH(capture, record->captures) {
			sheet->capture = capture;
			if (selection_has_lane(source->selection, capture->lane))
				write_capture(sheet, source, capture);
		}
	}
	return !error->message;
}

bool export_csv(FILE *out, struct export_source *source, struct error *error)
{
	struct sheet sheet = { .out = out, .run_host = &source->run->run_info.host };
	bool written = write_sheet(&sheet, source, error);
	names_free(&sheet.params);
	caveat_list_free(&sheet.of_run);
	return written;
}
