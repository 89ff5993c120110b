/* The sites as stack profiles. */
#include "lib/heap/evidence.h"
#include "plugins/memory/report/naming.h"
#include "plugins/memory/report/results.h"

enum { FRAME_LIMIT = 16384, FRAME_ROOM = FRAME_LIMIT + INLINE_DEPTH_LIMIT };

/* One of the callers that are built: `depth` counts its frames, and those of its own callers. */
struct built_caller {
	uint32_t stack, depth;
};

/* A stack is built backwards from the end of `frames`, so the next can keep the callers that it
 * shares. Sites come in the order of their first allocations, and mostly share nearly all. */
struct builder {
	profrun_job *job;
	const struct findings *findings;
	struct profrun_frame frames[FRAME_ROOM];
	struct built_caller levels[FRAME_LIMIT]; /* outermost first */
	size_t level_count, depth;
	uint32_t root; /* the caller of the first level */
	uint32_t fresh[FRAME_LIMIT]; /* the callers that are yet to be built, innermost first */
};

static struct profrun_frame *push_frames(struct builder *builder, size_t count)
{
	builder->depth += count;
	return &builder->frames[FRAME_ROOM - builder->depth];
}

/* Frames go to the core unnamed where they can, so that it tells of stripped and replaced files. */
static void push_frame(struct builder *builder, uint32_t number, bool is_leaf)
{
	bool is_named = builder->findings->frames.items[number].name_count;
	if (is_leaf || is_named) {
		struct named_frame named;
		naming_resolve(builder->job, builder->findings, number, &named);
		size_t first = is_leaf ? naming_allocator_depth(&named) : 0;
		if (first || is_named) {
			memcpy(push_frames(builder, named.count - first), named.frames + first,
			       (named.count - first) * sizeof *named.frames);
			return;
		}
	}
	*push_frames(builder, 1) = naming_raw_frame(builder->findings, number);
}

static size_t frame_depth(const struct findings *findings, uint32_t stack)
{
	uint32_t names = findings->frames.items[findings->stacks.items[stack].frame].name_count;
	return smaller(larger(names, 1), INLINE_DEPTH_LIMIT);
}

/* Keeps the levels that the stack shares, and lists the others in `fresh`. A stack is numbered
 * after its caller, so both go down side by side. */
static size_t find_fresh(struct builder *builder, uint32_t stack)
{
	const struct findings *findings = builder->findings;
	size_t count = 0, depth = 0;
	for (; stack >= STACK_FIRST && depth + frame_depth(findings, stack) <= FRAME_LIMIT;
	     stack = findings->stacks.items[stack].caller) {
		while (builder->level_count &&
		       builder->levels[builder->level_count - 1].stack > stack)
			builder->level_count--;
		const struct built_caller *kept =
			builder->level_count ? &builder->levels[builder->level_count - 1] : NULL;
		if (kept && kept->stack == stack && builder->root < STACK_FIRST &&
		    depth + kept->depth <= FRAME_LIMIT) {
			builder->depth = kept->depth;
			return count;
		}
		builder->fresh[count++] = stack;
		depth += frame_depth(findings, stack);
	}
	builder->level_count = builder->depth = 0;
	builder->root = stack;
	return count;
}

static void build_callers(struct builder *builder, uint32_t stack)
{
	for (size_t count = find_fresh(builder, stack); count--;) {
		stack = builder->fresh[count];
		push_frame(builder, builder->findings->stacks.items[stack].frame, false);
		builder->levels[builder->level_count++] =
			(struct built_caller){ stack, (uint32_t)builder->depth };
	}
}

static void put_sample(struct builder *builder, profrun_set *profile,
		       const struct stack_totals *site, const int64_t *values, size_t count)
{
	const struct findings *findings = builder->findings;
	uint32_t stack = site->stack == NO_NUMBER ? STACK_ROOT : site->stack;
	if (stack >= STACK_FIRST) {
		build_callers(builder, findings->stacks.items[stack].caller);
		push_frame(builder, findings->stacks.items[stack].frame, true);
	} else {
		build_callers(builder, stack);
		*push_frames(builder, 1) = (struct profrun_frame){
			.function = findings_text(findings, findings->pools.items[site->pool].name)
		};
	}
	if (builder->root != STACK_ROOT)
		builder->frames[FRAME_ROOM - 1].flags |= PROFRUN_TRUNCATED;
	builder->job->sample(profile, &builder->frames[FRAME_ROOM - builder->depth], builder->depth,
			     values, count);
}

static void write_heap(struct builder *builder, const char *name, enum heap_class class)
{
	const struct findings *findings = builder->findings;
	profrun_job *job = builder->job;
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
		put_sample(builder, profile, site, values, count);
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
		put_sample(builder, profile, site, &value, 1);
	}
}

void results_write_profiles(profrun_job *job, const struct findings *findings)
{
	AUTO_FREE struct builder *builder = xcalloc(1, sizeof *builder);
	builder->job = job;
	builder->findings = findings;
	write_heap(builder, "heap", CLASS_MALLOC);
	write_heap(builder, "marked", CLASS_MARKED);
	write_temporary(builder);
}
