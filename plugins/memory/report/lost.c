/* The blocks that nothing pointed to when their process exited. */
#include "lib/base/units.h"
#include "plugins/memory/report/results.h"

static void write_profile(const struct results *results, uint32_t better)
{
	const struct profrun_column columns[] = { { "lost_bytes", "bytes", better },
						  { "lost_blocks", "count", better },
						  { "directly_lost_bytes", "bytes", better },
						  { "indirectly_lost_bytes", "bytes", better },
						  { NULL } };
	profrun_set *profile = results->job->profile(results->job, "lost", columns);
	VECTOR_EACH(site, results->findings->sites) {
		const int64_t values[] = { (int64_t)site->lost_bytes, (int64_t)site->lost_blocks,
					   (int64_t)(site->lost_bytes -
						     site->indirectly_lost_bytes),
					   (int64_t)site->indirectly_lost_bytes };
		if (site->lost_blocks)
			stack_builder_site(results->stacks, profile, site, values,
					   COUNT_OF(values));
	}
}

static void say_most_lost(const struct results *results, uint64_t bytes, uint64_t blocks)
{
	const struct findings *findings = results->findings;
	AUTO_FREE uint64_t *by_pool = xcalloc(findings->pools.count, sizeof *by_pool);
	uint32_t most = 0;
	VECTOR_EACH(site, findings->sites)
		if ((by_pool[site->pool] += site->lost_bytes) > by_pool[most])
			most = site->pool;
	results->job->finding(
		results->job, "%s lost in %s block%s: %s allocated by `%s`",
		units_format((double)bytes, "bytes").text,
		units_format((double)blocks, "count").text, blocks == 1 ? "" : "s",
		by_pool[most] == bytes ? "all" : units_format((double)by_pool[most], "bytes").text,
		findings_text(findings, findings->pools.items[most].name));
	if (by_pool[most] != bytes)
		results->job->headline(results->job, "lost");
}

void results_write_lost(const struct results *results)
{
	profrun_job *job = results->job;
	uint64_t bytes = 0, blocks = 0;
	VECTOR_EACH(site, results->findings->sites) {
		bytes = add_saturating(bytes, site->lost_bytes);
		blocks += site->lost_blocks;
	}
	if (!results_know_lost_blocks(results->findings) || bytes > INT64_MAX)
		return;
	/* Were it absent from a baseline, it would leave the gate unnoticed. */
	uint32_t flags = results->findings->processes_not_searched
				 ? PROFRUN_PARTIAL
				 : results_count_flags(job, results->findings);
	job->metric(job, "lost_bytes", (double)bytes, "bytes",
		    PROFRUN_LOWER | PROFRUN_GATED | flags);
	job->metric(job, "lost_blocks", (double)blocks, "count", PROFRUN_LOWER | flags);
	job->headline(job, "lost_bytes");
	/* Also when it is empty, so that a comparison can name a first leak. */
	write_profile(results, PROFRUN_LOWER | flags);
	if (bytes)
		say_most_lost(results, bytes, blocks);
}
