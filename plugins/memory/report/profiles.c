/* The sites as stack profiles. */
#include "lib/heap/evidence.h"
#include "plugins/memory/report/naming.h"
#include "plugins/memory/report/results.h"

enum { FRAME_LIMIT = 16384 };

struct builder {
	profrun_job *job;
	const struct findings *findings;
	struct profrun_frame *frames; /* room for one more named_frame than the limit */
	size_t depth;
};

/* Frames go to the core unnamed where they can, so that it tells of stripped and replaced files. */
static void add_frame(struct builder *builder, uint32_t number)
{
	bool is_leaf = builder->depth == 0,
	     is_named = builder->findings->frames.items[number].name_count;
	if (is_leaf || is_named) {
		struct named_frame named;
		naming_resolve(builder->job, builder->findings, number, &named);
		size_t first = is_leaf ? naming_allocator_depth(&named) : 0;
		if (first || is_named) {
			for (size_t i = first; i < named.count; i++)
				builder->frames[builder->depth++] = named.frames[i];
			return;
		}
	}
	builder->frames[builder->depth++] = naming_raw_frame(builder->findings, number);
}

static void build_stack(struct builder *builder, const struct site *site)
{
	const struct findings *findings = builder->findings;
	builder->depth = 0;
	uint32_t stack = site->stack == NO_NUMBER ? STACK_ROOT : site->stack;
	for (; stack >= STACK_FIRST && builder->depth < FRAME_LIMIT;
	     stack = findings->stacks.items[stack].caller)
		add_frame(builder, findings->stacks.items[stack].frame);
	if (!builder->depth)
		builder->frames[builder->depth++] = (struct profrun_frame){
			.function = findings_text(findings, findings->pools.items[site->pool].name)
		};
	if (stack != STACK_ROOT)
		builder->frames[builder->depth - 1].flags |= PROFRUN_TRUNCATED;
}

static void write_heap(struct builder *builder, const char *name, enum heap_class class)
{
	const struct findings *findings = builder->findings;
	profrun_job *job = builder->job;
	const struct figures *totals = &findings->totals[class];
	if (!totals->allocations || totals->allocated_bytes > INT64_MAX)
		return;
	struct profrun_column columns[HEAP_COLUMN_COUNT + 1] = { 0 };
	size_t count = results_events_lost(findings) ? HEAP_PEAK : HEAP_COLUMN_COUNT;
	for (size_t i = 0; i < count; i++) {
		columns[i] = heap_columns[i];
		if (count < HEAP_COLUMN_COUNT || (i == HEAP_PEAK && findings->threaded))
			columns[i].better = PROFRUN_LOWER;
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
		build_stack(builder, site);
		job->sample(profile, builder->frames, builder->depth, values, count);
	}
}

static void write_temporary(struct builder *builder)
{
	static const struct profrun_column columns[] = { { "temporary_allocations", "count" },
							 { NULL } };
	const struct findings *findings = builder->findings;
	profrun_job *job = builder->job;
	if (!findings->totals[CLASS_MALLOC].temporary_allocations)
		return;
	profrun_set *profile = job->profile(job, "temporary", columns);
	VECTOR_EACH(site, findings->sites) {
		if (!site->temporary_allocations ||
		    findings->pools.items[site->pool].class != CLASS_MALLOC)
			continue;
		int64_t value = (int64_t)site->temporary_allocations;
		build_stack(builder, site);
		job->sample(profile, builder->frames, builder->depth, &value, 1);
	}
}

void results_write_profiles(profrun_job *job, const struct findings *findings)
{
	AUTO_FREE struct profrun_frame *frames =
		xcalloc(FRAME_LIMIT + INLINE_DEPTH_LIMIT, sizeof *frames);
	struct builder builder = { job, findings, frames };
	write_heap(&builder, "heap", CLASS_MALLOC);
	write_heap(&builder, "marked", CLASS_MARKED);
	write_temporary(&builder);
}
