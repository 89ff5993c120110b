/* The accounting of one allocation or free. This is the hot path, and is inlined into the readers.
 *
 * Live bytes wrap where other sums saturate, so that they come back when the blocks are freed. A
 * wrap pins the high water at its limit, and the final figure is summed from the blocks. */
#ifndef PLUGINS_MEMORY_ANALYSER_EVENTS_H
#define PLUGINS_MEMORY_ANALYSER_EVENTS_H

#include "plugins/memory/analyser/analyser.h"

#define HOT static inline __attribute__((always_inline))

struct event {
	uint64_t time_ns, address, size;
	struct thread *thread;
};

/* For a call out of line. Passed as it is, an event would be built in memory on the hot path too,
 * and read back from there with a stall. */
#define EVENT_COPY(event) \
	((struct event){ (event).time_ns, (event).address, (event).size, (event).thread })

enum free_outcome {
	FREE_FAILED,
	FREE_DONE,
	FREE_UNMATCHED /* follow it with heap_unmatched_free: only then does it need a pool */
};

/* `holder` is the slot of the block that has the address, or 0. */
void heap_refuse_alloc(struct heap *heap, uint32_t pool, uint32_t holder);
void heap_unmatched_free(struct heap *heap, uint32_t pool, struct event event);
bool heap_rank_lifetime(struct heap *heap, const struct block *block, struct event event);

HOT void share_change(struct peak_share *share, const struct level *level, uint64_t bytes)
{
	/* As a branch this would be mispredicted all the while that a heap grows. */
	uint64_t stale = -(uint64_t)(share->saved_at_peak != level->peaks);
	share->saved_bytes ^= (share->saved_bytes ^ share->live_bytes) & stale;
	share->saved_at_peak = level->peaks;
	share->live_bytes += bytes;
}

HOT void level_raise(struct level *level, uint64_t bytes)
{
	uint64_t live = add_saturating(level->live_bytes, bytes);
	level->live_bytes += bytes;
	if (live > level->peak_bytes) {
		level->peak_bytes = live;
		level->peaks++;
	}
}

HOT bool gauge_reach(struct gauge *gauge, uint64_t time_ns)
{
	struct curve_builder *curve = &gauge->curve;
	if (UNLIKELY(time_ns >= curve->open_until_ns) &&
	    !curve_advance(curve, time_ns, gauge->live_bytes))
		return false;
	curve->open.last_ns = time_ns;
	return true;
}

HOT void gauge_raise(struct gauge *gauge, struct event event)
{
	uint64_t live = add_saturating(gauge->live_bytes, event.size);
	gauge->live_bytes += event.size;
	if (live <= gauge->curve.open.high_bytes)
		return;
	gauge->curve.open.high_bytes = live;
	gauge->curve.open.high_ns = event.time_ns;
	if (live > gauge->high_water_bytes) {
		gauge->high_water_bytes = live;
		gauge->high_water_ns = event.time_ns;
	}
}

HOT void process_pool_raise(struct process_pool *pool, struct event event)
{
	uint64_t live = add_saturating(pool->live_bytes, event.size);
	pool->live_bytes += event.size;
	if (live > pool->high_water_bytes) {
		pool->high_water_bytes = live;
		pool->high_water_ns = event.time_ns;
	}
}

/* All that an event of one site changes. It is looked up before the first store, because a host
 * that forbids speculative store bypass makes each load wait for the address of every store before
 * it. */
struct accounts {
	struct analyser *analyser;
	struct gauge *gauge;
	struct level *level;
	struct process_site *site;
	struct process_pool *process_pool;
	struct figures *pool;
	struct pool_state *state;
};

HOT struct accounts accounts_of(const struct heap *heap, uint32_t site_number)
{
	struct analyser *analyser = heap->analyser;
	struct process_site *site = &heap->process->sites.items[site_number];
	return (struct accounts){ .analyser = analyser,
				  .gauge = heap->gauge,
				  .level = heap->level,
				  .site = site,
				  .process_pool = &heap->process->pools.items[site->process_pool],
				  .pool = &analyser->findings.pools.items[site->pool].figures,
				  .state = &analyser->pool_states.items[site->pool] };
}

HOT void count_alloc(struct accounts to, enum heap_class class, struct event event)
{
	struct size_class *sizes =
		&to.analyser->findings
			 .sizes[class][event.size ? 64 - __builtin_clzll(event.size) : 0];
	to.site->allocations++;
	to.site->allocated_bytes = add_saturating(to.site->allocated_bytes, event.size);
	to.pool->max_alloc_bytes = larger(to.pool->max_alloc_bytes, event.size);
	to.pool->last_event_ns = event.time_ns;
	sizes->allocations++;
	sizes->bytes = add_saturating(sizes->bytes, event.size);
}

/* `site` is from process_site. */
HOT bool heap_alloc(struct heap *heap, uint32_t site, struct event event)
{
	if (UNLIKELY(blocks_full(&heap->blocks)) && !blocks_grow(&heap->blocks))
		return false;
	struct accounts to = accounts_of(heap, site);
	enum heap_class class = heap->class;
	uint32_t *link = blocks_find(&heap->blocks, event.address);
	if (UNLIKELY(*link || !event.address)) {
		count_alloc(to, class, event);
		event.thread->fresh_address[class] = 0;
		heap_refuse_alloc(heap, to.site->pool, *link);
		return true;
	}
	uint64_t thread = event.thread->id;
	*blocks_insert(&heap->blocks, link) = (struct block){ .address = event.address,
							      .site = site,
							      .size = event.size,
							      .time_ns = event.time_ns,
							      .thread = thread };
	if (!gauge_reach(to.gauge, event.time_ns))
		return false;
	count_alloc(to, class, event);
	event.thread->fresh_address[class] = event.address;
	share_change(&to.site->bytes, to.level, event.size);
	level_raise(to.level, event.size);
	process_pool_raise(to.process_pool, event);
	gauge_raise(to.gauge, event);
	return true;
}

HOT bool end_lifetime(struct heap *heap, struct accounts to, const struct block *block,
		      struct event event)
{
	uint64_t lifetime = event.time_ns - block->time_ns;
	if (UNLIKELY(event.size && event.size != block->size))
		to.pool->anomalies[SIZE_MISMATCHES]++;
	if (UNLIKELY(event.time_ns < block->time_ns)) {
		to.pool->anomalies[TIMESTAMP_REGRESSIONS]++;
		lifetime = 0;
	} else if (LIKELY(lifetimes_has_room(&to.state->buffer)) ||
		   lifetimes_make_room(&to.pool->lifetimes, &to.state->buffer,
				       &to.analyser->spill)) {
		lifetimes_add(&to.state->buffer, lifetime);
	} else {
		return false;
	}
	return LIKELY(!ranking_may_take(&to.state->longest, &to.analyser->longest, lifetime)) ||
	       heap_rank_lifetime(heap, block, EVENT_COPY(event));
}

HOT enum free_outcome heap_free(struct heap *heap, struct event event)
{
	uint64_t *fresh_address = &event.thread->fresh_address[heap->class];
	uint32_t *link = blocks_find(&heap->blocks, event.address);
	if (UNLIKELY(!*link)) {
		*fresh_address = 0;
		inheritance_free_inherited(heap, event.address);
		return heap->process->forked ? FREE_DONE : FREE_UNMATCHED;
	}
	const struct block *block = &heap->blocks.slots[*link];
	struct accounts to = accounts_of(heap, block->site);
	uint64_t size = block->size;
	bool temporary = (*fresh_address == event.address) & (block->thread == event.thread->id);
	if (!gauge_reach(to.gauge, event.time_ns) || !end_lifetime(heap, to, block, event))
		return FREE_FAILED;
	if (UNLIKELY(block->time_ns <= heap->shared_until_ns))
		inheritance_free_own(heap, event.address);
	blocks_remove(&heap->blocks, link);
	*fresh_address = 0;
	to.pool->completed_lifetimes++;
	to.pool->freed_bytes = add_saturating(to.pool->freed_bytes, size);
	to.pool->last_event_ns = event.time_ns;
	to.site->temporary_allocations += temporary;
	share_change(&to.site->bytes, to.level, -size);
	to.level->live_bytes -= size;
	to.process_pool->live_bytes -= size;
	to.gauge->live_bytes -= size;
	return FREE_DONE;
}

/* For a live block; a lifetime adds its end. */
struct occurrence heap_describe_block(const struct heap *heap, const struct block *block);

#endif
