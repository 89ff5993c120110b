/* Folds processes that have ended into the findings, and pools into the totals. */
#include "plugins/memory/analyser/events.h"

enum { CURVE_LIMIT = 8 };

bool process_drop_blocks(struct process *process)
{
	VECTOR_EACH(site, process->sites) {
		enum heap_class class = process->analyser->findings.pools.items[site->pool].class;
		site_change(site, &process->gauges[class], -site->live_bytes);
	}
	VECTOR_EACH(pool, process->pools)
		pool->live_bytes = 0;
	for (struct gauge *gauge = process->gauges; gauge < process->gauges + CLASS_COUNT;
	     gauge++) {
		gauge->dropped_bytes = gauge->live_bytes;
		gauge->live_bytes = 0;
	}
	VECTOR_EACH(heap, process->heaps) {
		blocks_free(&(*heap)->blocks);
		if (!blocks_grow(&(*heap)->blocks))
			return false;
	}
	return true;
}

static bool fold_live_blocks(const struct heap *heap)
{
	struct analyser *analyser = heap->analyser;
	struct findings *findings = &analyser->findings;
	for (uint32_t slot = 1; slot < heap->blocks.used; slot++) {
		const struct block *block = &heap->blocks.slots[slot];
		if (!block->address)
			continue;
		const struct process_site *own = &heap->process->sites.items[block->site];
		struct stack_totals *site = &findings->sites.items[own->site];
		site->live_bytes = add_saturating(site->live_bytes, block->size);
		findings->pools.items[own->pool].figures.live_blocks++;

		struct ranking *largest = &analyser->pool_states.items[own->pool].largest;
		if (!ranking_may_take(largest, &analyser->largest, block->size))
			continue;
		struct occurrence live = heap_describe_block(heap, block);
		if (!ranking_offer(largest, &analyser->largest, &live))
			return false;
	}
	return true;
}

/* Of equal high waters, the earliest stands. */
static bool take_high_water(struct figures *figures, uint64_t bytes, uint64_t time_ns)
{
	if (bytes < figures->high_water_bytes ||
	    (bytes == figures->high_water_bytes && time_ns >= figures->high_water_ns))
		return false;
	figures->high_water_bytes = bytes;
	figures->high_water_ns = time_ns;
	return true;
}

/* The bytes at the peak are those of the process that holds the record, and of no other. */
static void fold_sites(const struct process *process)
{
	struct analyser *analyser = process->analyser;
	struct findings *findings = &analyser->findings;
	bool holds_record[CLASS_COUNT];
	for (size_t i = 0; i < CLASS_COUNT; i++) {
		const struct gauge *gauge = &process->gauges[i];
		holds_record[i] = take_high_water(&findings->totals[i], gauge->high_water_bytes,
						  gauge->high_water_ns);
		analyser->peak_generations[i] += holds_record[i];
	}
	VECTOR_EACH(own, process->sites) {
		struct stack_totals *site = &findings->sites.items[own->site];
		site->allocations += own->allocations;
		site->allocated_bytes = add_saturating(site->allocated_bytes, own->allocated_bytes);
		site->temporary_allocations += own->temporary_allocations;
		enum heap_class class = findings->pools.items[own->pool].class;
		if (!holds_record[class])
			continue;
		site_change(own, &process->gauges[class], 0);
		site->peak_bytes = own->saved_bytes;
		site->peak_generation = analyser->peak_generations[class];
	}
	VECTOR_EACH(own, process->pools)
		take_high_water(&findings->pools.items[own->pool].figures, own->high_water_bytes,
				own->high_water_ns);
}

static void drop_lowest_curve(struct findings *findings)
{
	struct curve *lowest = findings->curves.items;
	VECTOR_EACH(curve, findings->curves)
		if (curve->high_water_bytes <= lowest->high_water_bytes)
			lowest = curve;
	uint32_t first = lowest->first_interval, count = lowest->interval_count;
	findings->intervals.count -= count;
	memmove(findings->intervals.items + first, findings->intervals.items + first + count,
		(findings->intervals.count - first) * sizeof(struct interval));
	findings->curves.count--;
	for (; lowest < findings->curves.items + findings->curves.count; lowest++) {
		lowest[0] = lowest[1];
		lowest->first_interval -= count;
	}
}

static bool fold_curve(struct process *process, enum heap_class class)
{
	struct findings *findings = &process->analyser->findings;
	struct gauge *gauge = &process->gauges[class];
	uint64_t dropped = process->sequence.stop_is_last ? gauge->dropped_bytes : 0;
	if (!curve_close(&gauge->curve, gauge->live_bytes + dropped))
		return false;
	if (!gauge->curve.closed.count)
		return true;
	struct curve curve = { .process = process->number,
			       .high_water_bytes = gauge->high_water_bytes,
			       .program = process->program,
			       .class = class,
			       .first_interval = (uint32_t)findings->intervals.count,
			       .interval_count = (uint32_t)gauge->curve.closed.count };
	VECTOR_EACH(interval, gauge->curve.closed)
		if (!VECTOR_PUSH(findings->intervals, *interval))
			return false;
	if (!VECTOR_PUSH(findings->curves, curve))
		return false;
	if (findings->curves.count > CURVE_LIMIT)
		drop_lowest_curve(findings);
	return true;
}

bool process_end(struct process *process)
{
	struct analyser *analyser = process->analyser;
	VECTOR_EACH(heap, process->heaps)
		if (!fold_live_blocks(*heap))
			return false;
	if (!fold_curve(process, CLASS_MALLOC) || !fold_curve(process, CLASS_MARKED))
		return false;
	fold_sites(process);
	integrity_add(&analyser->findings.integrity, &process->sequence);
	analyser->findings.processes++;
	/* A binary trace has a thread 0, for events of writers that have named none. */
	analyser->findings.threaded |= process->threads.count > 1U + analyser->findings.is_binary;
	analyser->processes.items[index_find(&analyser->process_numbers, process->number)] = NULL;
	process_free(process);
	return true;
}

static void add_sites_to_pools(struct analyser *analyser)
{
	VECTOR_EACH(site, analyser->findings.sites) {
		struct pool *pool = &analyser->findings.pools.items[site->pool];
		struct figures *sums = &pool->figures;
		if (site->peak_generation != analyser->peak_generations[pool->class])
			site->peak_bytes = 0;
		sums->allocations += site->allocations;
		sums->allocated_bytes =
			add_saturating(sums->allocated_bytes, site->allocated_bytes);
		sums->live_bytes = add_saturating(sums->live_bytes, site->live_bytes);
		sums->temporary_allocations += site->temporary_allocations;
	}
}

static void add_to_totals(struct figures *totals, const struct figures *pool)
{
	totals->allocations += pool->allocations;
	totals->frees += pool->frees;
	totals->completed_lifetimes += pool->completed_lifetimes;
	totals->lifetimes.samples += pool->lifetimes.samples;
	totals->temporary_allocations += pool->temporary_allocations;
	totals->live_blocks += pool->live_blocks;
	totals->live_bytes = add_saturating(totals->live_bytes, pool->live_bytes);
	totals->allocated_bytes = add_saturating(totals->allocated_bytes, pool->allocated_bytes);
	totals->freed_bytes = add_saturating(totals->freed_bytes, pool->freed_bytes);
	for (size_t i = 0; i < ANOMALY_COUNT; i++)
		totals->anomalies[i] += pool->anomalies[i];
}

static bool finish_pool(struct analyser *analyser, struct pool *pool, struct pool_state *state)
{
	struct findings *findings = &analyser->findings;
	if (!lifetimes_flush(&pool->figures.lifetimes, &state->buffer, &analyser->spill))
		return false;
	pool->figures.frees += pool->figures.completed_lifetimes;
	add_to_totals(&findings->totals[pool->class], &pool->figures);
	VECTOR_EACH(kept, state->longest.kept)
		if (kept->weight >= analyser->longest.floor &&
		    !VECTOR_PUSH(findings->longest, *kept))
			return false;
	VECTOR_EACH(kept, state->largest.kept)
		if (kept->weight >= analyser->largest.floor &&
		    !VECTOR_PUSH(findings->largest, *kept))
			return false;
	return true;
}

bool analyser_finish(struct analyser *analyser, struct findings *findings)
{
	VECTOR_EACH(process, analyser->processes)
		if (*process && !process_end(*process))
			return false;
	add_sites_to_pools(analyser);
	for (size_t i = 0; i < analyser->pool_states.count; i++)
		if (!finish_pool(analyser, &analyser->findings.pools.items[i],
				 &analyser->pool_states.items[i]))
			return false;
	if (analyser->spill.file && fflush(analyser->spill.file) != 0)
		return false;
	*findings = analyser->findings;
	analyser->findings = (struct findings){ 0 };
	return true;
}
