/* The blocks that nothing pointed to when their process exited. */
#include <string.h>

#include "lib/base/intern.h"
#include "lib/base/units.h"
#include "plugins/memory/report/naming.h"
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

/* By line, since the compiler may have made many calls of one. */
static void say_most_lost(const struct results *results, uint64_t bytes, uint64_t blocks)
{
	const struct findings *findings = results->findings;
	AUTO_FREE uint64_t *by_pool = xcalloc(findings->pools.count, sizeof *by_pool),
			   *by_place = xcalloc(findings->pools.count, sizeof *by_place);
	VECTOR_EACH(site, findings->sites)
		by_pool[site->pool] += site->lost_bytes;
	struct intern places = { 0 };
	uint32_t most = 0;
	for (size_t i = 0; i < findings->pools.count; i++) {
		if (!by_pool[i])
			continue;
		AUTO_FREE char *name =
			naming_place(results->job, findings, &findings->pools.items[i]);
		uint32_t place = intern_add(&places, name, strlen(name) + 1);
		if ((by_place[place] += by_pool[i]) > by_place[most])
			most = place;
	}
	results->job->finding(results->job, "at least %s lost in %s block%s: %s allocated by `%s`",
			      units_format((double)bytes, "bytes").text,
			      units_format((double)blocks, "count").text, blocks == 1 ? "" : "s",
			      by_place[most] == bytes
				      ? "all"
				      : units_format((double)by_place[most], "bytes").text,
			      (const char *)intern_key(&places, most, NULL));
	if (by_place[most] != bytes)
		results->job->headline(results->job, "lost");
	intern_free(&places);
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
	/* A stale copy of a pointer looks like any other, and hides its block. */
	job->title(job, "lost_bytes", "lost, at least");
	job->title(job, "lost_blocks", "blocks lost, at least");
	/* Also when it is empty, so that a comparison can name a first leak. */
	write_profile(results, PROFRUN_LOWER | flags);
	if (bytes)
		say_most_lost(results, bytes, blocks);
}
