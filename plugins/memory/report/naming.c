#include "plugins/memory/report/naming.h"

#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/heap/allocator.h"
#include "lib/heap/site.h"

/* Each adds to the one before, and is used only while a name is not unique. */
enum detail { DETAIL_LINE, DETAIL_CALLER, DETAIL_OFFSET, DETAIL_NUMBER, DETAIL_COUNT };

struct profrun_frame naming_raw_frame(const struct findings *findings, uint32_t number)
{
	const struct frame *frame = &findings->frames.items[number];
	if (frame->module == NO_NUMBER)
		return (struct profrun_frame){ .module = "[generated code]",
					       .offset = frame->offset };
	const struct module *module = &findings->modules.items[frame->module];
	return (struct profrun_frame){ .module = findings_text(findings, module->path),
				       .build_id = findings_text(findings, module->build_id),
				       .offset = frame->offset };
}

void naming_resolve(profrun_job *job, const struct findings *findings, uint32_t number,
		    struct named_frame *named)
{
	const struct frame *frame = &findings->frames.items[number];
	struct profrun_frame raw = naming_raw_frame(findings, number);
	if (!frame->name_count) {
		named->count = job->resolve(job, &raw, named->frames, INLINE_DEPTH_LIMIT);
		return;
	}
	named->count = smaller(frame->name_count, INLINE_DEPTH_LIMIT);
	for (size_t i = 0; i < named->count; i++) {
		const struct frame_name *name = &findings->frame_names.items[frame->first_name + i];
		named->frames[i] = raw;
		named->frames[i].function = findings_text(findings, name->function);
		named->frames[i].file = findings_text(findings, name->file);
		named->frames[i].line = name->line;
		named->frames[i].flags = i + 1 < named->count ? PROFRUN_INLINED : 0;
	}
}

size_t naming_allocator_depth(const struct named_frame *named)
{
	size_t depth = 0;
	while (depth + 1 < named->count && heap_is_allocator(named->frames[depth].function))
		depth++;
	return depth;
}

/* The place of the innermost function that is the user's, or `count`. */
static size_t find_users(const struct named_frame *named)
{
	size_t depth = 0;
	while (depth < named->count && heap_is_runtime_frame(&named->frames[depth]))
		depth++;
	return depth;
}

static const struct profrun_frame *site_of(const struct named_frame *named)
{
	size_t depth = find_users(named);
	return &named->frames[depth < named->count ? depth : naming_allocator_depth(named)];
}

struct site_name naming_site(profrun_job *job, const struct findings *findings, uint32_t stack)
{
	struct site_name leaf = { 0 };
	for (; stack >= STACK_FIRST; stack = findings->stacks.items[stack].caller) {
		struct named_frame named;
		naming_resolve(job, findings, findings->stacks.items[stack].frame, &named);
		const struct profrun_frame *site = site_of(&named),
					   *outermost = &named.frames[named.count - 1];
		if (find_users(&named) == named.count)
			leaf.function = leaf.function ? leaf.function : site->function;
		else if (site == outermost || heap_is_runtime_frame(outermost))
			return (struct site_name){ site->function };
		else
			return (struct site_name){ outermost->function, site->function };
	}
	return leaf;
}

static void add_place(struct text *name, const struct profrun_frame *frame)
{
	text_add(name, frame->function);
	if (frame->file && frame->file[0] && frame->line)
		text_addf(name, " (%s:%" PRIu32 ")", path_base(frame->file), frame->line);
}

char *naming_place(profrun_job *job, const struct findings *findings, const struct pool *pool)
{
	if (pool->frame == NO_NUMBER)
		return xstrdup(findings_text(findings, pool->name));
	struct named_frame named;
	naming_resolve(job, findings, pool->frame, &named);
	AUTO_TEXT struct text name = { 0 };
	add_place(&name, site_of(&named));
	return xstrdup(text_string(&name));
}

static bool name_pool(profrun_job *job, struct findings *findings, struct pool *pool,
		      enum detail detail)
{
	struct named_frame named;
	naming_resolve(job, findings, pool->frame, &named);
	const struct profrun_frame *site = site_of(&named);
	const struct profrun_frame *outermost = &named.frames[named.count - 1];
	AUTO_TEXT struct text name = { 0 };
	add_place(&name, site);
	if (detail >= DETAIL_CALLER && outermost != site) {
		text_add(&name, " in ");
		add_place(&name, outermost);
	}
	if (detail >= DETAIL_OFFSET)
		text_addf(&name, " at %s+0x%" PRIx64, path_base(site->module ? site->module : ""),
			  site->offset);
	if (detail >= DETAIL_NUMBER)
		text_addf(&name, " #%td", pool - findings->pools.items);
	pool->name = texts_add_string(&findings->texts, text_string(&name));
	return pool->name != NO_NUMBER;
}

/* Clears the name of each call site that shares it with another pool. */
static bool clear_shared_names(struct findings *findings)
{
	struct index holders = { 0 };
	bool done = true;
	for (uint32_t i = 0; done && i < findings->pools.count; i++) {
		struct pool *pool = &findings->pools.items[i];
		uint64_t key = index_pair(pool->class, pool->name);
		uint32_t holder = index_find(&holders, key);
		if (holder == NO_NUMBER) {
			done = index_add(&holders, key, i);
			continue;
		}
		if (findings->pools.items[holder].frame != NO_NUMBER)
			findings->pools.items[holder].name = NO_NUMBER;
		if (pool->frame != NO_NUMBER)
			pool->name = NO_NUMBER;
	}
	index_free(&holders);
	return done;
}

bool naming_name_pools(profrun_job *job, struct findings *findings)
{
	for (enum detail detail = 0; findings->is_binary && detail < DETAIL_COUNT; detail++) {
		if (detail && !clear_shared_names(findings))
			return false;
		VECTOR_EACH(pool, findings->pools)
			if (pool->name == NO_NUMBER && !name_pool(job, findings, pool, detail))
				return false;
	}
	return true;
}

bool naming_store_frames(profrun_job *job, struct findings *findings)
{
	for (uint32_t number = 0; number < findings->frames.count; number++) {
		if (findings->frames.items[number].name_count)
			continue;
		struct named_frame named;
		naming_resolve(job, findings, number, &named);
		for (const struct profrun_frame *frame = named.frames;
		     frame < named.frames + named.count; frame++)
			if (!findings_name_frame(findings, number, frame->function,
						 frame->file ? frame->file : "", frame->line))
				return false;
	}
	return true;
}
