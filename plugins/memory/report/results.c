#include "plugins/memory/report/results.h"

#include <inttypes.h>
#include <math.h>

#include "lib/base/file.h"
#include "lib/base/list.h"
#include "lib/heap/evidence.h"

struct metrics {
	profrun_job *job;

	struct strlist given;
};

/* A trace names some metrics itself, and the core refuses one that is given twice. */
static void put(struct metrics *metrics, const char *name, uint64_t value, const char *unit,
		uint32_t better)
{
	if (strlist_contains(&metrics->given, name) || metrics->given.count == 1000)
		return;
	strlist_add(&metrics->given, name);
	metrics->job->metric(metrics->job, name, (double)value, unit, better);
}

static void put_summary_row(struct metrics *metrics, const struct report *report)
{
	const struct findings *findings = report->findings;
	const struct figures *totals = &findings->totals[CLASS_MALLOC];
	/* The four common metrics already judge what these would, fewer frees is no gain, and
	 * anomalies have a caveat. */
	uint32_t exact = results_count_flags(metrics->job, findings);
	put(metrics, "frees", totals->frees, "count", exact);
	put(metrics, "names", report->names, "count", exact);
	put(metrics, "completed_lifetimes", totals->completed_lifetimes, "count", exact);
	put(metrics, "lifetime_samples", totals->lifetimes.samples, "count", exact);
	size_t known = results_known_columns(findings);
	if (!results_events_lost(findings))
		put(metrics, "right_censored_allocations", totals->live_blocks, "count", exact);
	if (known > HEAP_PEAK) {
		put(metrics, "live_bytes", totals->live_bytes, "bytes", exact);
		put(metrics, "high_water_live_bytes", totals->high_water_bytes, "bytes", exact);
	}
	if (known > HEAP_PEAK && results_have_times(findings))
		put(metrics, "high_water_time_ns", totals->high_water_ns, "ns", PROFRUN_NEUTRAL);
	if (known > HEAP_ALLOCATED)
		put(metrics, "freed_bytes", totals->freed_bytes, "bytes", exact);
	for (size_t i = 0; i < ANOMALY_COUNT; i++)
		put(metrics, report_anomaly_names[i], totals->anomalies[i], "count", exact);
	if (results_have_times(findings))
		put(metrics, "duration_ns", findings_age_ns(findings, findings->start_ns), "ns",
		    PROFRUN_NEUTRAL);
	put(metrics, "event_count", findings->integrity.events, "count", PROFRUN_NEUTRAL);
	put(metrics, "processes", findings->processes, "count", PROFRUN_NEUTRAL);
}

static void put_common(struct metrics *metrics, const struct findings *findings,
		       enum heap_class class)
{
	const struct figures *totals = &findings->totals[class];
	const uint64_t values[] = { [HEAP_ALLOCATIONS] = totals->allocations,
				    [HEAP_ALLOCATED] = totals->allocated_bytes,
				    [HEAP_PEAK] = findings->levels[class].peak_bytes,
				    [HEAP_LEAKED] = totals->live_bytes };
	for (size_t i = 0; i < results_known_columns(findings); i++) {
		AUTO_FREE char *name = xasprintf("%s%s", class == CLASS_MARKED ? "marked_" : "",
						 heap_columns[i].name);
		put(metrics, name, values[i], heap_columns[i].unit,
		    results_better(metrics->job, findings, i));
	}
}

void results_write_metrics(profrun_job *job, const struct report *report)
{
	const struct findings *findings = report->findings;
	struct metrics metrics = { .job = job };
	put_common(&metrics, findings, CLASS_MALLOC);
	/* Fewer allocations can make more of them temporary, so this one judges nothing. */
	put(&metrics, "temporary_allocations", findings->totals[CLASS_MALLOC].temporary_allocations,
	    "count", results_count_flags(job, findings));
	put_summary_row(&metrics, report);
	if (findings->totals[CLASS_MARKED].allocations)
		put_common(&metrics, findings, CLASS_MARKED);
	VECTOR_EACH(figure, findings->tracer_figures)
		put(&metrics, findings_text(findings, figure->name), figure->count, "count",
		    PROFRUN_NEUTRAL);
	strlist_free(&metrics.given);
}

static struct profrun_cell whole(uint64_t number)
{
	return (struct profrun_cell){ .whole = number };
}

static struct profrun_cell whole_if(bool known, uint64_t number)
{
	return known ? whole(number) : (struct profrun_cell){ .number = NAN };
}

static struct profrun_cell class_cell(enum heap_class class)
{
	return (struct profrun_cell){ .text = class == CLASS_MARKED ? "marked" : "malloc" };
}

/* The report files have the rest: a summary is read whole by every view. */
enum { TABLE_ROW_LIMIT = 1000 };

static void write_pools(profrun_job *job, const struct report *report)
{
	static const struct profrun_column columns[] = {
		{ "pool" },
		{ "heap" },
		{ "allocations", "count", PROFRUN_LOWER },
		{ "allocated_bytes", "bytes", PROFRUN_LOWER },
		{ "high_water_live_bytes", "bytes", PROFRUN_LOWER },
		{ "live_bytes", "bytes", PROFRUN_LOWER },
		{ "lifetime_p50_ns", "ns" },
		{ "lifetime_p99_ns", "ns" },
		{ "lifetime_max_ns", "ns" },
		{ NULL },
	};
	profrun_set *table = job->table(job, "pools", columns);
	size_t known = results_known_columns(report->findings);
	for (size_t i = 0; i < smaller(report->pools.count, TABLE_ROW_LIMIT); i++) {
		const struct pool_row *row = &report->pools.items[i];
		const struct figures *pool = &row->pool->figures;
		const struct lifetimes *lifetimes = &pool->lifetimes;
		bool timed = lifetimes->samples && results_have_times(report->findings);
		const struct profrun_cell cells[] = {
			{ .text = row->name },
			class_cell(row->pool->class),
			whole(pool->allocations),
			whole_if(known > HEAP_ALLOCATED, pool->allocated_bytes),
			whole_if(known > HEAP_PEAK, pool->high_water_bytes),
			whole_if(known > HEAP_LEAKED, pool->live_bytes),
			whole_if(timed, lifetimes->percentiles_ns[LIFETIME_P50]),
			whole_if(timed, lifetimes->percentiles_ns[LIFETIME_P99]),
			whole_if(timed, lifetimes->max_ns),
		};
		job->row(table, cells, COUNT_OF(cells));
	}
}

static int compare_temporaries(const void *first, const void *second)
{
	const struct pool_row *a = first, *b = second;
	return order_of(b->keys[0], a->keys[0]) ?: strcmp(a->name, b->name);
}

static void write_temporaries(profrun_job *job, const struct findings *findings)
{
	static const struct profrun_column columns[] = { { "pool" },
							 { "heap" },
							 { "temporary_allocations", "count" },
							 { "share", "ratio" },
							 { NULL } };
	AUTO_FREE struct pool_row *rows = NULL;
	size_t count = 0;
	VECTOR_EACH(pool, findings->pools)
		if (pool->figures.temporary_allocations)
			*ARRAY_ADD(rows, count) =
				(struct pool_row){ { pool->figures.temporary_allocations },
						   findings_text(findings, pool->name),
						   pool };
	if (!count)
		return;
	qsort(rows, count, sizeof *rows, compare_temporaries);
	profrun_set *table = job->table(job, "temporary_pools", columns);
	count = smaller(smaller(count, TABLE_ROW_LIMIT), (uint64_t)job->number(job, "top"));
	for (const struct pool_row *row = rows; row < rows + count; row++) {
		const struct profrun_cell cells[] = {
			{ .text = row->name },
			class_cell(row->pool->class),
			whole(row->keys[0]),
			{ .number = (double)row->keys[0] / (double)row->pool->figures.allocations },
		};
		job->row(table, cells, COUNT_OF(cells));
	}
}

static void write_sizes(profrun_job *job, const struct findings *findings)
{
	static const struct profrun_column columns[] = {
		{ "heap" },
		{ "min_bytes", "bytes" },
		{ "max_bytes", "bytes" },
		{ "allocations", "count", PROFRUN_LOWER },
		{ "allocated_bytes", "bytes", PROFRUN_LOWER },
		{ NULL },
	};
	profrun_set *table = job->table(job, "sizes", columns);
	for (enum heap_class class = 0; class < CLASS_COUNT; class ++) {
		for (unsigned bits = 0; bits < SIZE_CLASS_COUNT; bits++) {
			const struct size_class *sizes = &findings->sizes[class][bits];
			uint64_t least = bits ? UINT64_C(1) << (bits - 1) : 0;
			const struct profrun_cell cells[] = { class_cell(class), whole(least),
							      whole(bits ? 2 * least - 1 : 0),
							      whole(sizes->allocations),
							      whole(sizes->bytes) };
			if (sizes->allocations)
				job->row(table, cells, COUNT_OF(cells));
		}
	}
}

void results_write_tables(profrun_job *job, const struct report *report)
{
	write_pools(job, report);
	write_temporaries(job, report->findings);
	if (results_known_columns(report->findings) > HEAP_ALLOCATED)
		write_sizes(job, report->findings);
}

struct pen {
	profrun_job *job;
	profrun_set *series;
	const char *curve;
	uint64_t start_ns, x, y;
	bool down;
};

/* A trace's times may run backwards, and a curve's may not. */
static void draw_to(struct pen *pen, uint64_t time_ns, uint64_t bytes)
{
	uint64_t x = larger(larger(time_ns, pen->start_ns) - pen->start_ns, pen->x);
	if (!pen->down || x != pen->x || bytes != pen->y)
		pen->job->point(pen->series, pen->curve, (double)x, (double)bytes, NAN, NAN);
	pen->x = x;
	pen->y = bytes;
	pen->down = true;
}

static char *curve_label(const struct findings *findings, const struct curve *curve)
{
	const char *class = class_cell(curve->class).text;
	if (findings->processes == 1)
		return xstrdup(class);
	if (curve->program == NO_NUMBER)
		return xasprintf("%s, process %" PRIu64, class, curve->process);
	return xasprintf("%s, process %" PRIu64 " (%.100s)", class, curve->process,
			 path_base(findings_text(findings, curve->program)));
}

/* The trace runs from its last start, but an earlier process may have a curve before that. */
static uint64_t series_start_ns(const struct findings *findings)
{
	uint64_t start_ns = findings->start_ns;
	VECTOR_EACH(curve, findings->curves) {
		uint64_t first_ns = findings->intervals.items[curve->first_interval].first_ns;
		if (first_ns)
			start_ns = smaller(start_ns, first_ns);
	}
	return start_ns;
}

void results_write_series(profrun_job *job, const struct findings *findings)
{
	if (!findings->curves.count || results_known_columns(findings) <= HEAP_PEAK ||
	    !results_have_times(findings))
		return;
	profrun_set *series = job->series(job, "live_bytes", "ns", "bytes");
	VECTOR_EACH(curve, findings->curves) {
		AUTO_FREE char *label = curve_label(findings, curve);
		struct pen pen = { job, series, label, series_start_ns(findings) };
		const struct interval *first = &findings->intervals.items[curve->first_interval];
		for (const struct interval *at = first; at < first + curve->interval_count; at++) {
			draw_to(&pen, at->first_ns, pen.y);
			draw_to(&pen, at->high_ns, at->high_bytes);
			draw_to(&pen, at->last_ns, at->last_bytes);
		}
	}
}
