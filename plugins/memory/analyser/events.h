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

HOT void site_change(struct process_site *site, const struct gauge *gauge, uint64_t bytes)
{
	/* As a branch this would be mispredicted all the while that a heap grows. */
	uint64_t stale = -(uint64_t)(site->saved_at_peak != gauge->peaks);
	site->saved_bytes ^= (site->saved_bytes ^ site->live_bytes) & stale;
	site->saved_at_peak = gauge->peaks;
	site->live_bytes += bytes;
}

HOT bool gauge_reach(struct gauge *gauge, uint64_t time_ns)
{
	struct timeline *timeline = &gauge->timeline;
	if (UNLIKELY(time_ns >= timeline->open_until_ns) &&
	    !timeline_advance(timeline, time_ns, gauge->live_bytes))
		return false;
	timeline->open.last_ns = time_ns;
	return true;
}

HOT void gauge_raise(struct gauge *gauge, struct event event)
{
	uint64_t live = add_saturating(gauge->live_bytes, event.size);
	gauge->live_bytes += event.size;
	if (live <= gauge->timeline.open.high_bytes)
		return;
	gauge->timeline.open.high_bytes = live;
	gauge->timeline.open.high_ns = event.time_ns;
	if (live > gauge->high_water_bytes) {
		gauge->high_water_bytes = live;
		gauge->high_water_ns = event.time_ns;
		gauge->peaks++;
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

HOT void heap_count_alloc(struct heap *heap, struct process_site *site, struct event event)
{
	struct findings *findings = &heap->analyser->findings;
	struct figures *pool = &findings->pools.items[site->pool].figures;
	struct size_class *sizes =
		&findings->sizes[heap->class][event.size ? 64 - __builtin_clzll(event.size) : 0];
	site->allocations++;
	site->allocated_bytes = add_saturating(site->allocated_bytes, event.size);
	pool->max_alloc_bytes = larger(pool->max_alloc_bytes, event.size);
	pool->last_event_ns = event.time_ns;
	sizes->allocations++;
	sizes->bytes = add_saturating(sizes->bytes, event.size);
}

/* `site_number` is from process_site. */
HOT bool heap_alloc(struct heap *heap, uint32_t site_number, struct event event)
{
	struct process_site *site = &heap->process->sites.items[site_number];
	heap_count_alloc(heap, site, event);
	if (UNLIKELY(blocks_full(&heap->blocks)) && !blocks_grow(&heap->blocks))
		return false;
	uint32_t *link = blocks_find(&heap->blocks, event.address);
	if (UNLIKELY(*link || !event.address)) {
		event.thread->fresh_address[heap->class] = 0;
		heap_refuse_alloc(heap, site->pool, *link);
		return true;
	}
	struct gauge *gauge = heap->gauge;
	if (!gauge_reach(gauge, event.time_ns))
		return false;
	*blocks_insert(&heap->blocks, link) = (struct block){ .address = event.address,
							      .site = site_number,
							      .size = event.size,
							      .time_ns = event.time_ns,
							      .thread = event.thread->id };
	event.thread->fresh_address[heap->class] = event.address;
	site_change(site, gauge, event.size);
	process_pool_raise(&heap->process->pools.items[site->process_pool], event);
	gauge_raise(gauge, event);
	return true;
}

HOT bool heap_end_lifetime(struct heap *heap, uint32_t pool_number, const struct block *block,
			   struct event event)
{
	struct analyser *analyser = heap->analyser;
	struct figures *pool = &analyser->findings.pools.items[pool_number].figures;
	struct pool_state *state = &analyser->pool_states.items[pool_number];
	pool->completed_lifetimes++;
	pool->freed_bytes = add_saturating(pool->freed_bytes, block->size);
	pool->last_event_ns = event.time_ns;
	if (event.size && event.size != block->size)
		pool->anomalies[SIZE_MISMATCHES]++;

	uint64_t lifetime = 0;
	if (LIKELY(event.time_ns >= block->time_ns)) {
		if (UNLIKELY(!lifetimes_has_room(&state->buffer)) &&
		    !lifetimes_make_room(&pool->lifetimes, &state->buffer, &analyser->spill))
			return false;
		lifetime = event.time_ns - block->time_ns;
		lifetimes_add(&state->buffer, lifetime);
	} else {
		pool->anomalies[TIMESTAMP_REGRESSIONS]++;
	}
	return LIKELY(!ranking_may_take(&state->longest, &analyser->longest, lifetime)) ||
	       heap_rank_lifetime(heap, block, EVENT_COPY(event));
}

HOT enum free_outcome heap_free(struct heap *heap, struct event event)
{
	uint64_t fresh_address = event.thread->fresh_address[heap->class];
	event.thread->fresh_address[heap->class] = 0;
	uint32_t *link = blocks_find(&heap->blocks, event.address);
	if (UNLIKELY(!*link))
		return heap->process->forked ? FREE_DONE : FREE_UNMATCHED;

	const struct block *block = &heap->blocks.slots[*link];
	struct process_site *site = &heap->process->sites.items[block->site];
	struct gauge *gauge = heap->gauge;
	if (!gauge_reach(gauge, event.time_ns) ||
	    !heap_end_lifetime(heap, site->pool, block, event))
		return FREE_FAILED;
	site->temporary_allocations +=
		(fresh_address == event.address) & (block->thread == event.thread->id);
	site_change(site, gauge, -block->size);
	heap->process->pools.items[site->process_pool].live_bytes -= block->size;
	gauge->live_bytes -= block->size;
	blocks_remove(&heap->blocks, link);
	return FREE_DONE;
}

/* For a live block; a lifetime adds its end. */
struct occurrence heap_describe_block(const struct heap *heap, const struct block *block);

#endif
