#include "core/history/figures.h"

#include <math.h>
#include <string.h>

#include "core/compare/gate.h"
#include "core/compare/side.h"
#include "lib/base/text.h"
#include "lib/stats/describe.h"

#define RESIDENT_RESOLUTION (512.0 * 1024) /* the kernel counts resident pages in batches */
#define CPU_TICK_NS 1e7

struct planned_setting {
	int64_t index;
	uint32_t text;
};

struct summary_flags {
	struct summary_metric *items;
	size_t count;
};

struct figure {
	struct verdict_row row; /* `gated` says whether it is a usual one */
	double value;
	uint32_t catalog, tool;
};

static bool add_planned(struct planned_workload *workload, void *context)
{
	struct figure_reader *reader = context;
	AUTO_FREE char *text = planned_workload_what_runs(workload);
	*ARRAY_ADD(reader->items, reader->count) =
		(struct planned_setting){ workload->index,
					  history_text_number(reader->history, text) };
	return true;
}

bool figures_begin_run(struct figure_reader *reader, const struct stored_run *run,
		       struct error *error)
{
	reader->directory = run->directory;
	free(STEAL(reader->items));
	reader->count = reader->next = 0;
	return stored_run_visit_planned(run, add_planned, reader, error);
}

static bool names(const struct strlist *list, const struct verdict_row *row)
{
	EACH(name, *list)
		if (metric_is_named(*name, row->lane, row->benchmark, row->metric))
			return true;
	return false;
}

static void add_figure(struct figure_reader *reader, const struct record *record,
		       const char *workload, struct figure figure)
{
	struct verdict_row *row = &figure.row;
	if (!isfinite(figure.value) ||
	    !(reader->metrics->count ? names(reader->metrics, row)
				     : row->gated || (record->gate && names(record->gate, row))))
		return;
	gate_apply(NULL, record, row);
	if (str_equal(row->benchmark, record->name) && !timing_figure_named(row->metric))
		row->benchmark = NULL;
	AUTO_FREE char *metric = verdict_full_metric(row);
	struct history *history = reader->history;
	struct history_series *series =
		history_series_of(history, workload, record->variant, metric);
	uint32_t run = (uint32_t)history->runs.count;
	if (series->count && series->items[series->count - 1].run == run)
		return;
	if (!series->unit) {
		series->unit = xstrdup(row->unit ? row->unit : "");
		series->exact = true;
	}
	series->exact &= row->exact;
	series->better = row->better;
	series->threshold = row->threshold;
	series->resolution = row->step;
	*ARRAY_ADD(series->items, series->count) =
		(struct history_point){ run, figure.catalog, figure.tool, figure.value };
}

static void add_timed(struct figure_reader *reader, const struct record *record,
		      const char *workload, struct figure figure)
{
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++) {
		const struct timing_figure *timing = &timing_figures[i];
		bool is_wall = i == 0, is_time = str_equal(timing->unit, "ns");
		const char *usual =
			record->several_processes ? "tree_memory_bytes" : "max_rss_bytes";
		figure.value = metric_list_median(&record->metrics, timing->name);
		figure.row = (struct verdict_row){
			.metric = timing->name,
			.unit = timing->unit,
			.better = PROFRUN_LOWER,
			.gated = is_wall ? !record->self_timed : str_equal(timing->name, usual),
			.step = !is_time  ? RESIDENT_RESOLUTION
				: is_wall ? 0
					  : CPU_TICK_NS,
		};
		add_figure(reader, record, workload, figure);
	}
	EACH(benchmark, record->benchmarks) {
		EACH(own, benchmark->metrics) {
			figure.value = own->median;
			figure.row =
				(struct verdict_row){ .benchmark = benchmark->name,
						      .metric = own->name,
						      .unit = own->unit,
						      .better = own->better,
						      .gated = own->better != PROFRUN_NEUTRAL };
			add_figure(reader, record, workload, figure);
		}
	}
}

/* NULL if the summary cannot be read. */
static const struct summary_flags *flags_of(struct figure_reader *reader,
					    const struct record *record,
					    const struct record_capture *capture,
					    const char *workload, const char *tool)
{
	AUTO_TEXT struct text key = { 0 };
	text_addf(&key, "%s\n%s\n%zu %d", workload, tool, capture->metrics.count,
		  capture->metric_runs.count > 0);
	EACH(caveat, capture->caveats)
		text_addf(&key, " %s", caveat->kind);
	uint32_t number = intern_find(&reader->capture_kinds, key.data, key.length);
	if (number != INTERN_ABSENT)
		return &reader->flags[number];
	AUTO_SIDE struct side side = { record, "", reader->directory };
	const struct lane_summary *summary = side_summary(&side, capture->lane);
	if (!summary)
		return NULL;
	intern_add(&reader->capture_kinds, key.data, key.length);
	struct summary_flags *flags = ARRAY_ADD(reader->flags, reader->flag_count);
	EACH(metric, summary->metrics)
		if (!metric->partial && !metric->upper_bound)
			*ARRAY_ADD(flags->items, flags->count) = (struct summary_metric){
				.name = xstrdup(metric->name),
				.unit = xstrdup(metric->unit),
				.better = metric->better,
				.exact = side_count_repeats(&side, capture->lane, metric),
				.gated = summary_gates(summary, metric) && !record->self_timed,
			};
	return flags;
}

static void add_capture(struct figure_reader *reader, const struct record *record,
			const struct record_capture *capture, const char *workload,
			struct figure figure)
{
	AUTO_TEXT struct text tool = { 0 };
	text_addf(&tool, "%s %s", capture->lane,
		  capture->lane_version ? capture->lane_version : "");
	if (capture->tool_version)
		text_addf(&tool, " with %s", capture->tool_version);
	EACH(option, capture->options)
		if (!str_equal(option->name, "timeout"))
			text_addf(&tool, ", %s=%s", option->name, option->value);
	const struct summary_flags *flags = flags_of(reader, record, capture, workload, tool.data);
	if (!flags)
		return;
	figure.tool = history_text_number(reader->history, tool.data);
	EACH(metric, *flags) {
		struct sample sample = capture_sample(capture, metric->name);
		size_t count = 0;
		for (size_t i = 0; i < sample.count; i++)
			if (!isnan(sample.values[i]))
				sample.values[count++] = sample.values[i];
		figure.value = stats_median(sample.values, count);
		free(sample.values);
		figure.row =
			(struct verdict_row){ .lane = capture->lane,
					      .metric = metric->name,
					      .unit = metric->unit,
					      .better = metric->better,
					      .gated = metric->gated,
					      .exact = metric->exact &&
						       capture_repeats(capture, metric->name) };
		add_figure(reader, record, workload, figure);
	}
}

void figures_add_record(struct figure_reader *reader, const struct record *record)
{
	while (reader->next < reader->count && reader->items[reader->next].index < record->index)
		reader->next++;
	uint32_t none = history_text_number(reader->history, "");
	struct figure figure = {
		.catalog = reader->next < reader->count ? reader->items[reader->next].text : none,
		.tool = none,
	};
	AUTO_FREE char *workload = label_format(record->name, &record->params, NULL);
	add_timed(reader, record, workload, figure);
	EACH(capture, record->captures)
		if (capture_is_usable(capture) && !capture_has_failed_execution(capture))
			add_capture(reader, record, capture, workload, figure);
}

void figure_reader_free(struct figure_reader *reader)
{
	for (size_t i = 0; i < reader->flag_count; i++) {
		EACH(metric, reader->flags[i]) {
			free(metric->name);
			free(metric->unit);
		}
		free(reader->flags[i].items);
	}
	free(reader->flags);
	free(reader->items);
	intern_free(&reader->capture_kinds);
}
