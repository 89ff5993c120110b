#include <fcntl.h>

#include "lib/base/text.h"
#include "plugins/memory/report/report.h"

static int compare_pools(const void *first, const void *second)
{
	const struct pool_row *a = first, *b = second;
	for (size_t i = 0; i < COUNT_OF(a->keys); i++)
		if (a->keys[i] != b->keys[i])
			return order_of(b->keys[i], a->keys[i]);
	return strcmp(a->name, b->name) ?: order_of(a->pool->class, b->pool->class);
}

static int compare_occurrences(const void *first, const void *second)
{
	const struct occurrence_row *a = first, *b = second;
	int order =
		occurrence_compare_weight(a->occurrence, b->occurrence) ?: strcmp(a->name, b->name);
	return order ?: occurrence_compare_place(a->occurrence, b->occurrence);
}

static void set_keys(struct pool_row *row, const char *sort)
{
	const struct figures *pool = &row->pool->figures;
	const struct {
		const char *sort;
		uint64_t keys[2];
	} orders[] = {
		{ "live", { pool->live_bytes, pool->high_water_bytes } },
		{ "high-water", { pool->high_water_bytes } },
		{ "allocated", { pool->allocated_bytes } },
		{ "lifetime-tail",
		  { pool->lifetimes.percentiles_ns[LIFETIME_P99], pool->lifetimes.max_ns } },
		{ "allocs", { pool->allocations, pool->allocated_bytes } },
		{ "frees", { pool->frees, pool->allocated_bytes } },
	};
	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (str_equal(orders[i].sort, sort))
			memcpy(row->keys, orders[i].keys, sizeof row->keys);
}

static bool find_percentiles(const struct report *report, int spill_fd)
{
	VECTOR_EACH(row, report->pools)
		if (!lifetimes_find_percentiles(&row->pool->figures.lifetimes, spill_fd))
			return false;
	return true;
}

static bool select_pools(struct report *report, struct findings *findings,
			 const struct report_options *options, int spill_fd)
{
	VECTOR_EACH(pool, findings->pools) {
		struct pool_row row = { .name = findings_text(findings, pool->name), .pool = pool };
		if (pool->figures.live_bytes >= options->min_live_bytes &&
		    (!options->name || str_equal(options->name, row.name)) &&
		    !VECTOR_PUSH(report->pools, row))
			return false;
	}
	report->names = report->pools.count;
	bool sorts_by_percentile = str_equal(options->sort, "lifetime-tail");
	if (sorts_by_percentile && !find_percentiles(report, spill_fd))
		return false;
	VECTOR_EACH(row, report->pools)
		set_keys(row, options->sort);
	if (report->pools.count)
		qsort(report->pools.items, report->pools.count, sizeof(struct pool_row),
		      compare_pools);
	report->pools.count = smaller(report->pools.count, options->top);
	return sorts_by_percentile || find_percentiles(report, spill_fd);
}

static bool offer(struct occurrence_rows *list, const struct findings *findings,
		  const struct occurrence *occurrence, const char *wanted_name)
{
	const char *name = findings_text(findings, findings->pools.items[occurrence->pool].name);
	return (wanted_name && !str_equal(wanted_name, name)) ||
	       VECTOR_PUSH(list->rows, (struct occurrence_row){ name, occurrence });
}

static void keep_first(struct occurrence_rows *list, uint64_t limit)
{
	if (list->rows.count)
		qsort(list->rows.items, list->rows.count, sizeof(struct occurrence_row),
		      compare_occurrences);
	list->rows.count = smaller(list->rows.count, limit);
}

static bool select_occurrences(struct report *report, const struct report_options *options)
{
	const struct findings *findings = report->findings;
	VECTOR_EACH(lifetime, findings->longest)
		if (!offer(&report->lifetimes, findings, lifetime, options->name))
			return false;
	VECTOR_EACH(block, findings->largest)
		if (block->size >= options->min_live_bytes &&
		    !offer(&report->live, findings, block, options->name))
			return false;
	keep_first(&report->lifetimes, options->occurrences);
	keep_first(&report->live, options->top);
	return true;
}

bool report_select(struct report *report, struct findings *findings,
		   const struct report_options *options, const char *spill_path,
		   struct error *error)
{
	*report = (struct report){ .findings = findings, .sort = options->sort };
	AUTO_CLOSE int spill_fd = open(spill_path, O_RDONLY | O_CLOEXEC);
	return (spill_fd >= 0 && select_pools(report, findings, options, spill_fd) &&
		select_occurrences(report, options)) ||
	       error_errno(error, "cannot rank the lifetimes in %s", spill_path);
}

void report_free(struct report *report)
{
	store_free(report->pools.items);
	store_free(report->lifetimes.rows.items);
	store_free(report->live.rows.items);
	*report = (struct report){ 0 };
}
