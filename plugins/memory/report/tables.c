/* The pools and the sizes as tables. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/heap/evidence.h"
#include "plugins/memory/report/results.h"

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
	return (struct profrun_cell){ .text = heap_class_name(class) };
}

/* The report files have the rest: a summary is read whole by every view. */
enum { TABLE_ROW_LIMIT = 1000 };

static int compare_rows(const void *first, const void *second)
{
	const struct pool_row *a = first, *b = second;
	return order_of(b->keys[0], a->keys[0]) ?: strcmp(a->name, b->name);
}

/* The report's default order, by what is live at exit, would put a large pool that was freed below
 * every small one that was not. */
static struct pool_row *pools_for_table(const struct report *report)
{
	struct pool_row *rows = xcalloc(report->pools.count + 1, sizeof *rows);
	for (size_t i = 0; i < report->pools.count; i++) {
		rows[i] = report->pools.items[i];
		rows[i].keys[0] = rows[i].pool->figures.high_water_bytes;
	}
	if (str_equal(report->sort, "live"))
		qsort(rows, report->pools.count, sizeof *rows, compare_rows);
	return rows;
}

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
	AUTO_FREE struct pool_row *rows = pools_for_table(report);
	for (size_t i = 0; i < smaller(report->pools.count, TABLE_ROW_LIMIT); i++) {
		const struct pool_row *row = &rows[i];
		const struct figures *pool = &row->pool->figures;
		const struct lifetimes *lifetimes = &pool->lifetimes;
		bool timed = lifetimes->samples && !report->findings->sample_bytes &&
			     results_have_times(report->findings);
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
	qsort(rows, count, sizeof *rows, compare_rows);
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

/* The first profile is ranked by count, which does not show what made the peak. */
static void write_peak(profrun_job *job, const struct findings *findings)
{
	static const struct profrun_column columns[] = {
		{ "site" }, { "peak_bytes", "bytes", PROFRUN_LOWER }, { "share", "ratio" }, { NULL }
	};
	uint64_t peak = findings->levels[CLASS_MALLOC].peak_bytes;
	if (!peak)
		return;
	size_t count = findings->pools.count;
	AUTO_FREE struct pool_row *rows = xcalloc(count, sizeof *rows);
	for (size_t i = 0; i < count; i++)
		rows[i].name = findings_text(findings, findings->pools.items[i].name);
	VECTOR_EACH(site, findings->sites)
		if (findings->pools.items[site->pool].class == CLASS_MALLOC)
			rows[site->pool].keys[0] += site->peak_bytes;
	qsort(rows, count, sizeof *rows, compare_rows);
	profrun_set *table = job->table(job, "peak_sites", columns);
	count = smaller(smaller(count, TABLE_ROW_LIMIT), (uint64_t)job->number(job, "top"));
	for (const struct pool_row *row = rows; row < rows + count && row->keys[0]; row++) {
		const struct profrun_cell cells[] = { { .text = row->name },
						      whole(row->keys[0]),
						      { .number = (double)row->keys[0] /
								  (double)peak } };
		job->row(table, cells, COUNT_OF(cells));
	}
	/* The summary's five rows of the heap profile have a column for the peak too. */
	if (findings->pools.count > 5)
		job->headline(job, "peak_sites");
}

void results_write_tables(const struct results *results)
{
	profrun_job *job = results->job;
	const struct findings *findings = results->findings;
	write_pools(job, results->report);
	if (results_known_columns(findings) > HEAP_PEAK)
		write_peak(job, findings);
	if (findings->sample_bytes)
		return;
	write_temporaries(job, findings);
	if (results_known_columns(findings) > HEAP_ALLOCATED)
		write_sizes(job, findings);
}
