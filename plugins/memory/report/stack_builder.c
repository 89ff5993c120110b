#include "plugins/memory/report/stack_builder.h"

#include "plugins/memory/report/naming.h"

enum { FRAME_LIMIT = 16384, FRAME_ROOM = FRAME_LIMIT + INLINE_DEPTH_LIMIT + 1 };

/* One of the callers that are built: `depth` counts its frames, and those of its own callers. */
struct built_caller {
	uint32_t stack, depth;
};

/* A stack is built backwards from the end of `frames`, so the next can keep the callers that it
 * shares. Sites come in the order of their first allocations, and mostly share nearly all. */
struct stack_builder {
	profrun_job *job;
	const struct findings *findings;
	struct profrun_frame frames[FRAME_ROOM];
	struct built_caller levels[FRAME_LIMIT]; /* outermost first */
	size_t level_count, depth;
	uint32_t root; /* the caller of the first level */
	uint32_t fresh[FRAME_LIMIT]; /* the callers that are yet to be built, innermost first */
};

static struct profrun_frame *push_frames(struct stack_builder *builder, size_t count)
{
	builder->depth += count;
	return &builder->frames[FRAME_ROOM - builder->depth];
}

/* Frames go to the core unnamed where they can, so that it tells of stripped and replaced files. */
static void push_frame(struct stack_builder *builder, uint32_t number, bool is_leaf)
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
static size_t find_fresh(struct stack_builder *builder, uint32_t stack)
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

static void build_callers(struct stack_builder *builder, uint32_t stack)
{
	for (size_t count = find_fresh(builder, stack); count--;) {
		stack = builder->fresh[count];
		push_frame(builder, builder->findings->stacks.items[stack].frame, false);
		builder->levels[builder->level_count++] =
			(struct built_caller){ stack, (uint32_t)builder->depth };
	}
}

struct stack_builder *stack_builder_new(profrun_job *job, const struct findings *findings)
{
	struct stack_builder *builder = xcalloc(1, sizeof *builder);
	builder->job = job;
	builder->findings = findings;
	return builder;
}

void stack_builder_sample(struct stack_builder *builder, profrun_set *profile, uint32_t stack,
			  const char *leaf, const int64_t *values, size_t count)
{
	const struct findings *findings = builder->findings;
	if (stack == NO_NUMBER || stack < STACK_FIRST) {
		build_callers(builder, stack == NO_NUMBER ? STACK_ROOT : stack);
		leaf = leaf ? leaf : "[unknown]";
	} else {
		build_callers(builder, findings->stacks.items[stack].caller);
		push_frame(builder, findings->stacks.items[stack].frame, true);
	}
	if (leaf)
		*push_frames(builder, 1) = (struct profrun_frame){ .function = leaf };
	if (builder->root != STACK_ROOT)
		builder->frames[FRAME_ROOM - 1].flags |= PROFRUN_TRUNCATED;
	builder->job->sample(profile, &builder->frames[FRAME_ROOM - builder->depth], builder->depth,
			     values, count);
}

void stack_builder_site(struct stack_builder *builder, profrun_set *profile,
			const struct stack_totals *site, const int64_t *values, size_t count)
{
	const struct findings *findings = builder->findings;
	bool has_frames = site->stack != NO_NUMBER && site->stack >= STACK_FIRST;
	stack_builder_sample(
		builder, profile, site->stack,
		has_frames ? NULL : findings_text(findings, findings->pools.items[site->pool].name),
		values, count);
}
