/* The rare parts of an event, kept out of line. */
#include "plugins/memory/analyser/events.h"

static struct figures *pool_figures(const struct heap *heap, uint32_t pool)
{
	return &heap->analyser->findings.pools.items[pool].figures;
}

static uint32_t pool_of(const struct heap *heap, const struct block *block)
{
	return heap->process->sites.items[block->site].pool;
}

void heap_refuse_alloc(struct heap *heap, uint32_t pool, uint32_t holder)
{
	if (holder)
		pool = pool_of(heap, &heap->blocks.slots[holder]);
	pool_figures(heap, pool)
		->anomalies[holder ? DUPLICATE_ALLOCATIONS : UNTRACKED_ALLOCATIONS]++;
}

void heap_unmatched_free(struct heap *heap, uint32_t pool, struct event event)
{
	struct figures *figures = pool_figures(heap, pool);
	figures->frees++; /* the completed lifetimes are added at the end */
	figures->freed_bytes = add_saturating(figures->freed_bytes, event.size);
	figures->anomalies[UNMATCHED_FREES] += event.address || event.size;
	figures->last_event_ns = event.time_ns;
}

struct occurrence heap_describe_block(const struct heap *heap, const struct block *block)
{
	return (struct occurrence){ .weight = block->size,
				    .address = block->address,
				    .size = block->size,
				    .process = heap->process->number,
				    .heap = heap->number,
				    .allocated_ns = block->time_ns,
				    .allocation_thread = block->thread,
				    .pool = pool_of(heap, block) };
}

bool heap_rank_lifetime(struct heap *heap, const struct block *block, struct event event)
{
	struct analyser *analyser = heap->analyser;
	struct occurrence lifetime = heap_describe_block(heap, block);
	lifetime.regressed = event.time_ns < block->time_ns;
	lifetime.weight = lifetime.regressed ? 0 : event.time_ns - block->time_ns;
	lifetime.freed_ns = event.time_ns;
	lifetime.free_thread = event.thread->id;
	lifetime.reported_size = event.size;
	lifetime.free_order = ++analyser->free_count;
	return ranking_offer(&analyser->pool_states.items[lifetime.pool].longest,
			     &analyser->longest, &lifetime);
}
