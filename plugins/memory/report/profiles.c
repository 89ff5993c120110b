/* The sites as stack profiles. */
#include "lib/heap/evidence.h"
#include "plugins/memory/report/results.h"

static void write_heap(const struct results *results, const char *name, enum heap_class class)
{
	const struct findings *findings = results->findings;
	profrun_job *job = results->job;
	const struct figures *totals = &findings->totals[class];
	if (!totals->allocations || totals->allocated_bytes > INT64_MAX)
		return;
	struct profrun_column columns[HEAP_COLUMN_COUNT + 1] = { 0 };
	size_t count = results_known_columns(findings);
	for (size_t i = 0; i < count; i++) {
		columns[i] = heap_columns[i];
		columns[i].better = results_better(job, findings, i) & ~(uint32_t)PROFRUN_GATED;
	}
	profrun_set *profile = job->profile(job, name, columns);
	VECTOR_EACH(site, findings->sites) {
		const struct pool *pool = &findings->pools.items[site->pool];
		if (pool->class != class)
			continue;
		const int64_t values[] = { [HEAP_ALLOCATIONS] = (int64_t)site->allocations,
					   [HEAP_ALLOCATED] = (int64_t)site->allocated_bytes,
					   [HEAP_PEAK] = (int64_t)site->peak_bytes,
					   [HEAP_LEAKED] = (int64_t)site->live_bytes };
		if (class == CLASS_MARKED)
			job->label(profile, "pool", findings_text(findings, pool->name));
		stack_builder_site(results->stacks, profile, site, values, count);
	}
	if (class == CLASS_MALLOC || !findings->totals[CLASS_MALLOC].allocations)
		job->headline(job, name);
}

static void write_temporary(const struct results *results)
{
	static const struct profrun_column columns[] = { { "temporary_allocations", "count" },
							 { NULL } };
	const struct findings *findings = results->findings;
	if (!findings->totals[CLASS_MALLOC].temporary_allocations || findings->sample_bytes)
		return;
	profrun_set *profile = results->job->profile(results->job, "temporary", columns);
	VECTOR_EACH(site, findings->sites) {
		int64_t value = (int64_t)site->temporary_allocations;
		if (value && findings->pools.items[site->pool].class == CLASS_MALLOC)
			stack_builder_site(results->stacks, profile, site, &value, 1);
	}
}

static void write_mapped(const struct results *results)
{
	static const struct profrun_column columns[] = { { "mapped_bytes", "bytes", PROFRUN_LOWER },
							 { "mappings", "count", PROFRUN_LOWER },
							 { "mapped_at_exit_bytes", "bytes",
							   PROFRUN_LOWER },
							 { NULL } };
	profrun_job *job = results->job;
	uint64_t mappings = 0, bytes = 0;
	VECTOR_EACH(totals, results->findings->mappings) {
		mappings += totals->mappings;
		bytes = add_saturating(bytes, totals->mapped_bytes);
	}
	if (!results->findings->has_mappings || bytes > INT64_MAX)
		return;
	uint32_t better =
		PROFRUN_LOWER | (results_count_flags(job, results->findings) & PROFRUN_PARTIAL);
	job->metric(job, "mappings", (double)mappings, "count", better);
	job->metric(job, "mapped_bytes", (double)bytes, "bytes", better);
	profrun_set *profile = mappings ? job->profile(job, "mapped", columns) : NULL;
	VECTOR_EACH(totals, results->findings->mappings) {
		const int64_t values[] = { (int64_t)totals->mapped_bytes, (int64_t)totals->mappings,
					   (int64_t)totals->live_bytes };
		stack_builder_sample(results->stacks, profile, totals->stack, NULL, values,
				     COUNT_OF(values));
	}
}

void results_write_profiles(const struct results *results)
{
	write_heap(results, "heap", CLASS_MALLOC);
	write_heap(results, "marked", CLASS_MARKED);
	write_temporary(results);
	write_mapped(results);
}
