#include "core/history/measured.h"

#include <math.h>

#include "core/view/wording.h"

/* How far one workload has come. */
struct track {
	const struct workload *workload;
	size_t anchor, previous; /* the latter is the latest commit that could be measured */
};

struct measurer {
	struct history *history;
	struct builds *builds;
	struct error *error;
};

static bool compare(const struct measurer *measurer, const struct track *track, size_t from,
		    size_t to, struct commit_comparison *comparison)
{
	const struct history_run *runs = measurer->history->runs.items;
	struct builds_request request = { track->workload,
					  { runs[from].commit, runs[to].commit },
					  *track->workload->spec };
	return builds_compare(measurer->builds, &request, comparison, measurer->error);
}

static bool is_followed(const struct comparison_row *row)
{
	return row->gated && (isfinite(row->ratio) || verdict_is_from_zero(row));
}

static bool is_change(const struct comparison_row *row)
{
	return row && is_followed(row) &&
	       (row->verdict == VERDICT_WORSE || row->verdict == VERDICT_BETTER);
}

static bool may_be_change(const struct comparison_row *row)
{
	return is_change(row) || (is_followed(row) && fabs(row->ratio - 1) > row->threshold);
}

static const struct comparison_row *twin_of(const struct comparison_row *row,
					    const struct commit_comparison *comparison)
{
	EACH(twin, *comparison)
		if (str_equal(twin->metric, row->metric) && str_equal(twin->lane, row->lane) &&
		    str_equal(twin->benchmark, row->benchmark))
			return twin;
	return NULL;
}

static bool is_rise(const struct comparison_row *row)
{
	return !(row->ratio < 1);
}

static bool repeats(const struct comparison_row *row, const struct comparison_row *twin)
{
	return is_change(twin) && is_rise(twin) == is_rise(row);
}

static struct history_series *series_of(struct history *history, const struct comparison_row *row)
{
	AUTO_FREE char *workload = label_format(row->workload.name, &row->workload.params, NULL);
	AUTO_FREE char *metric = verdict_metric(row);
	struct history_series *series = history_series_of(history, workload, NULL, metric);
	text_replace(&series->unit, row->unit);
	series->better = row->better;
	series->exact = row->exact;
	return series;
}

/* The row compares `from` with a later commit, whose value this gives on the series' scale. */
static double value_after(struct history_series *series, size_t from,
			  const struct comparison_row *row, double *before)
{
	*before = row->baseline_value;
	EACH(point, *series)
		if (point->run == from && !row->exact)
			*before = point->value;
	return row->exact || !(*before * row->ratio > 0) ? row->candidate_value
							 : *before * row->ratio;
}

static void add_points(struct history *history, const struct comparison_row *row, size_t from,
		       size_t to)
{
	struct history_series *series = series_of(history, row);
	double before, after = value_after(series, from, row, &before);
	if (!series->count)
		*ARRAY_ADD(series->items, series->count) =
			(struct history_point){ (uint32_t)from, .value = before };
	*ARRAY_ADD(series->items, series->count) =
		(struct history_point){ (uint32_t)to, .value = after };
}

static void add_change(struct history *history, const struct comparison_row *row, size_t from,
		       size_t to, bool gradual)
{
	struct history_series *series = series_of(history, row);
	struct history_change change = { (size_t)(series - history->series.items),
					 to,
					 from,
					 to,
					 .low = row->low,
					 .high = row->high,
					 .gradual = gradual };
	change.after = value_after(series, from, row, &change.before);
	*ARRAY_ADD(history->changes.items, history->changes.count) = change;
}

/* Asks first whether this commit is the cause, and otherwise whether a drift repeats. */
static bool confirm(const struct measurer *measurer, struct track *track, size_t run,
		    const struct commit_comparison *first)
{
	struct history *history = measurer->history;
	AUTO_COMMIT_COMPARISON struct commit_comparison near = { 0 }, far = { 0 };
	size_t known = history->changes.count;
	EACH(row, *first) {
		if (!may_be_change(row))
			continue;
		if (!near.directory && !compare(measurer, track, track->previous, run, &near))
			return false;
		if (repeats(row, twin_of(row, &near))) {
			add_change(history, twin_of(row, &near), track->previous, run, false);
			continue;
		}
		if (track->previous == track->anchor || !is_change(row))
			continue;
		if (!far.directory && !compare(measurer, track, track->anchor, run, &far))
			return false;
		if (repeats(row, twin_of(row, &far)))
			add_change(history, twin_of(row, &far), track->anchor, run, true);
	}
	if (history->changes.count > known)
		track->anchor = run;
	return true;
}

static void skip(struct history *history, size_t run, const struct record *record)
{
	AUTO_FREE char *cause = xasprintf("%s: %s", record->name, failure_cause(record));
	pairs_set(&history->skipped, history->runs.items[run].commit, cause);
}

static bool skip_unavailable(const struct measurer *measurer, struct track *track, size_t run)
{
	const char *commit = measurer->builds->unavailable;
	if (!commit)
		return false;
	pairs_set(&measurer->history->skipped, commit, measurer->error->message);
	error_clear(measurer->error);
	if (!str_equal(commit, measurer->history->runs.items[run].commit))
		track->anchor = track->previous = run;
	return true;
}

/* The anchor must have a figure for that to be followed. */
static bool has_new_figure(const struct record *anchor, const struct record *later)
{
	EACH(benchmark, later->benchmarks) {
		const struct record_benchmark *old = record_find_benchmark(anchor, benchmark->name);
		EACH(metric, benchmark->metrics)
			if (!old || !metric_list_find(&old->metrics, metric->name))
				return true;
	}
	return false;
}

static bool measure_commit(const struct measurer *measurer, struct track *track, size_t run)
{
	struct history *history = measurer->history;
	AUTO_COMMIT_COMPARISON struct commit_comparison comparison = { 0 };
	if (!compare(measurer, track, track->anchor, run, &comparison))
		return skip_unavailable(measurer, track, run);
	struct record *const *records = comparison.records.items;
	if (records[1]->status != RECORD_OK)
		skip(history, run, records[1]);
	if (records[0]->status != RECORD_OK) {
		skip(history, track->anchor, records[0]);
		track->anchor = track->previous = run;
		return true;
	}
	if (records[1]->status != RECORD_OK)
		return true;
	EACH(row, comparison) {
		if (is_followed(row))
			add_points(history, row, track->anchor, run);
		if (row->gated)
			commit_comparison_caveats(&comparison, row, &history->caveats);
	}
	bool ok = confirm(measurer, track, run, &comparison);
	track->previous = run;
	if (has_new_figure(records[0], records[1]))
		track->anchor = run;
	return ok;
}

static bool is_needed(const struct track *tracks, size_t count, size_t run)
{
	for (size_t i = 0; i < count; i++)
		if (tracks[i].anchor == run || tracks[i].previous == run)
			return true;
	return false;
}

bool history_measure(struct history *history, struct builds *builds, const struct strlist *line,
		     void (*on_commit)(const struct history *history, size_t run),
		     struct error *error)
{
	const struct catalog *catalog = builds->catalog;
	const struct measurer measurer = { history, builds, error };
	history->paired = true;
	EACH(commit, *line)
		*ARRAY_ADD(history->runs.items, history->runs.count) =
			(struct history_run){ .commit = xstrdup(*commit),
					      .catalog_path = xstrdup(catalog->path) };
	size_t count = catalog->workload_count / 2;
	AUTO_FREE struct track *tracks = xcalloc(count, sizeof *tracks);
	for (size_t i = 0; i < count; i++)
		tracks[i].workload = &catalog->workloads[2 * i];
	for (size_t run = 1; run < line->count; run++) {
		for (size_t i = 0; i < count; i++)
			if (!measure_commit(&measurer, &tracks[i], run))
				return false;
		for (size_t earlier = 0; earlier <= run; earlier++)
			if (!is_needed(tracks, count, earlier))
				builds_drop(builds, line->items[earlier]);
		on_commit(history, run);
	}
	history_finish(history);
	return true;
}
