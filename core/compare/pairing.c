#include "core/compare/pairing.h"

#include <math.h>
#include <string.h>

#include "core/record/stored_run.h"

/* The kernel divides CPU time between user and system by sampling, at 100 Hz or more. */
#define CPU_TICK_NS 1e7

struct pairing pairing_of_variants(const json_object *baseline, const json_object *candidate,
				   const char *run_directory)
{
	return (struct pairing){
		.baseline = { baseline, json_get_string_or(baseline, "variant", ""),
			      run_directory },
		.candidate = { candidate, json_get_string_or(candidate, "variant", ""),
			       run_directory },
		.paired = true,
	};
}

void pairing_free(struct pairing *pairing)
{
	json_object_put(pairing->baseline.summaries);
	json_object_put(pairing->candidate.summaries);
}

json_object *side_summary(struct side *side, const char *lane)
{
	json_object *capture = record_capture(side->record, lane), *summary = NULL;
	if (!record_capture_is_usable(capture) ||
	    json_object_object_get_ex(side->summaries, lane, &summary))
		return summary;
	if (!side->summaries)
		side->summaries = json_object_new_object();
	summary = stored_summary(side->directory, capture, NULL);
	json_set(side->summaries, lane, summary);
	return summary;
}

bool metric_is_named(const char *name, const char *lane, const char *benchmark, const char *metric)
{
	const char *owner = lane ? lane : benchmark;
	if (!name)
		return false;
	if (owner && str_starts(name, owner) && name[strlen(owner)] == '.' &&
	    key_equal(name + strlen(owner) + 1, metric))
		return true;
	/* A timing figure's name means that figure alone, whatever keys the workload reports. */
	for (size_t i = 0; benchmark && i < TIMING_FIGURE_COUNT; i++)
		if (str_equal(name, timing_figures[i].name))
			return false;
	return !lane && str_equal(name, metric);
}

static bool names_row(const char *name, const struct verdict_row *row)
{
	return metric_is_named(name, row->lane, row->benchmark, row->metric);
}

static void apply_rules(const json_object *record, struct verdict_row *row)
{
	json_object *gate = json_get(record, "gate");
	if (gate)
		row->gated = false;
	JSON_EACH(name, gate)
		row->gated |= names_row(json_as_string(name), row);
	row->threshold = json_get_number(record, "threshold");
	JSON_EACH_MEMBER(rule, json_get(record, "thresholds"))
		if (names_row(JSON_KEY(rule), row))
			row->threshold = json_as_number(JSON_VALUE(rule));
	if (!(row->threshold >= 0))
		row->threshold = VERDICT_DEFAULT_THRESHOLD;
}

/* `row.gated` says whether it is gated by default. Takes over the samples. */
static void add_row(const struct pairing *pairing, struct verdict_rows *rows,
		    struct verdict_row row, struct sample baseline, struct sample candidate)
{
	row.paired = pairing->paired;
	row.trusts_unpaired = pairing->trusts_unpaired;
	apply_rules(pairing->candidate.record, &row);
	if (!record_is_ok(pairing->baseline.record) || !record_is_ok(pairing->candidate.record))
		row.doubt = DOUBT_FAILED;
	/* Between separate runs only a lane's figure, which may be exact, can be gated unasked. */
	if (!row.paired && !row.trusts_unpaired && !row.lane && !strchr(row.metric, '.') &&
	    row.doubt != DOUBT_NOT_MEASURED)
		row.gated = false;
	verdict_measure(&row, baseline, candidate);
	free(baseline.values);
	free(candidate.values);
	bool is_empty = row.doubt == DOUBT_NOT_MEASURED ||
			(row.doubt == DOUBT_FAILED && !str_equal(row.metric, "wall_ns"));
	if (row.gated || !is_empty)
		*ARRAY_ADD(rows->items, rows->count) = row;
}

/* The numbers of an array, or with a key, that member of each execution in it. */
static struct sample sample_of(const json_object *array, const char *key)
{
	size_t count = json_length(array);
	struct sample sample = { xcalloc(count + 1, sizeof *sample.values), count };
	for (size_t i = 0; i < count; i++) {
		json_object *item = json_at(array, i);
		sample.values[i] = json_get_bool(item, "failed")
					   ? NAN
					   : json_as_number(key ? json_get(item, key) : item);
	}
	return sample;
}

static double timed_share(const struct pairing *pairing)
{
	double share =
		json_get_number(json_get(pairing->candidate.record, "acquisition"), "error_share");
	return pairing->paired && share > 0 && share < 1 ? share : 1;
}

static void add_timing(struct pairing *pairing, struct verdict_rows *rows)
{
	json_object *before = json_get(pairing->baseline.record, "executions");
	json_object *after = json_get(pairing->candidate.record, "executions");
	bool stopped = json_get_bool(json_at(before, 0), "stopped") &&
		       json_get_bool(json_at(after, 0), "stopped");
	bool failed =
		!record_is_ok(pairing->baseline.record) || !record_is_ok(pairing->candidate.record);
	if (!json_length(before) && !json_length(after) && !failed)
		return;
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++) {
		const char *name = timing_figures[i].name;
		bool is_wall = i == 0;
		struct verdict_row row = {
			.metric = name,
			.unit = timing_figures[i].unit,
			.better = "lower",
			.gated = is_wall,
			.resolution = !is_wall && str_ends(name, "_ns") ? CPU_TICK_NS : 0,
			.share = timed_share(pairing),
			.doubt = is_wall && stopped ? DOUBT_STOPPED : DOUBT_NONE
		};
		add_row(pairing, rows, row, sample_of(before, name), sample_of(after, name));
	}
}

json_object *side_benchmarks(const struct side *side)
{
	json_object *named = json_object_new_object();
	JSON_EACH(row, json_get(json_get(side->record, "benchmarks"), "rows"))
		json_set(named, json_get_string_or(row, "name", ""),
			 json_object_get(json_get(row, "metrics")));
	return named;
}

/* The figures that one side lists, but for those that `done` has. */
static void add_benchmarks(struct pairing *pairing, struct verdict_rows *rows,
			   const json_object *listing, json_object *const named[2],
			   const json_object *done)
{
	JSON_EACH(benchmark, json_get(json_get(listing, "benchmarks"), "rows")) {
		const char *name = json_get_string_or(benchmark, "name", "");
		JSON_EACH_MEMBER(figure, json_get(benchmark, "metrics")) {
			const char *key = JSON_KEY(figure);
			if (json_get(json_get(done, name), key))
				continue;
			struct verdict_row row = {
				.benchmark = name,
				.metric = key,
				.unit = json_get_string_or(JSON_VALUE(figure), "unit", ""),
				.better =
					json_get_string_or(JSON_VALUE(figure), "better", "neutral"),
				.share = timed_share(pairing),
			};
			json_object *before = json_get(json_get(named[0], name), key);
			json_object *after = json_get(json_get(named[1], name), key);
			add_row(pairing, rows, row, sample_of(json_get(before, "values"), NULL),
				sample_of(json_get(after, "values"), NULL));
		}
	}
}

void pairing_add_timed(struct pairing *pairing, struct verdict_rows *rows)
{
	add_timing(pairing, rows);
	AUTO_JSON json_object *before = side_benchmarks(&pairing->baseline);
	AUTO_JSON json_object *after = side_benchmarks(&pairing->candidate);
	json_object *const named[] = { before, after };
	add_benchmarks(pairing, rows, pairing->candidate.record, named, NULL);
	add_benchmarks(pairing, rows, pairing->baseline.record, named, after);
}

struct sample capture_sample(const json_object *capture, const char *metric)
{
	if (!record_capture_is_usable(capture))
		return sample_of(NULL, NULL);
	if (json_get(capture, "metric_runs"))
		return sample_of(json_get(json_get(capture, "metric_runs"), metric), NULL);
	struct sample sample = { xmalloc(sizeof *sample.values), 1 };
	sample.values[0] = json_get_number(json_get(capture, "metrics"), metric);
	return sample;
}

bool capture_has_failed_execution(const json_object *capture)
{
	JSON_EACH(execution, json_get(capture, "executions"))
		if (json_get_bool(execution, "failed"))
			return true;
	return false;
}

bool capture_has_caveat(const json_object *capture, const char *kind)
{
	JSON_EACH(caveat, json_get(capture, "caveats"))
		if (str_equal(json_get_string(caveat, "kind"), kind))
			return true;
	return false;
}

static void add_lane_metrics(struct pairing *pairing, const char *lane, struct verdict_rows *rows,
			     const json_object *metrics, const json_object *done)
{
	json_object *before = record_capture(pairing->baseline.record, lane);
	json_object *after = record_capture(pairing->candidate.record, lane);
	bool failed = capture_has_failed_execution(before) || capture_has_failed_execution(after);
	JSON_EACH_MEMBER(metric, metrics) {
		if (json_get(done, JSON_KEY(metric)))
			continue;
		struct verdict_row row = {
			.lane = lane,
			.metric = JSON_KEY(metric),
			.unit = json_get_string_or(JSON_VALUE(metric), "unit", ""),
			.better = json_get_string_or(JSON_VALUE(metric), "better", "neutral"),
			.exact = json_get_bool(JSON_VALUE(metric), "exact"),
			.share = 1,
			.doubt = failed ? DOUBT_FAILED : DOUBT_NONE,
		};
		row.gated = row.exact && !str_equal(row.better, "neutral");
		add_row(pairing, rows, row, capture_sample(before, row.metric),
			capture_sample(after, row.metric));
	}
}

void pairing_add_lane(struct pairing *pairing, const char *lane, struct verdict_rows *rows)
{
	json_object *after = json_get(side_summary(&pairing->candidate, lane), "metrics");
	json_object *before = json_get(side_summary(&pairing->baseline, lane), "metrics");
	add_lane_metrics(pairing, lane, rows, after, NULL);
	add_lane_metrics(pairing, lane, rows, before, after);
}

static void add_unmet_gate(struct pairing *pairing, const char *name, struct verdict_rows *rows)
{
	for (size_t i = pairing->first_row; i < rows->count; i++)
		if (names_row(name, &rows->items[i]))
			return;
	struct verdict_row row = { .metric = name, .unit = "", .better = "neutral", .share = 1 };
	JSON_EACH(capture, json_get(pairing->candidate.record, "captures")) {
		const char *lane = json_get_string_or(capture, "kind", "");
		if (str_starts(name, lane) && name[strlen(lane)] == '.') {
			row.lane = lane;
			row.metric = name + strlen(lane) + 1;
		}
		/* Its lane was left out, and it must not pass for a time that is not gated. */
		if (json_get(json_get(capture, "metrics"), name))
			row.doubt = DOUBT_NOT_MEASURED;
	}
	add_row(pairing, rows, row, sample_of(NULL, NULL), sample_of(NULL, NULL));
}

void pairing_add_all(struct pairing *pairing, struct verdict_rows *rows)
{
	const json_object *candidate = pairing->candidate.record;
	pairing->first_row = rows->count;
	pairing_add_timed(pairing, rows);
	JSON_EACH(capture, json_get(candidate, "captures"))
		pairing_add_lane(pairing, json_get_string_or(capture, "kind", ""), rows);
	JSON_EACH(capture, json_get(pairing->baseline.record, "captures")) {
		const char *lane = json_get_string_or(capture, "kind", "");
		if (!record_capture(candidate, lane))
			pairing_add_lane(pairing, lane, rows);
	}
	JSON_EACH(name, json_get(candidate, "gate"))
		if (json_as_string(name))
			add_unmet_gate(pairing, json_as_string(name), rows);
	pairing->end_row = rows->count;
}
