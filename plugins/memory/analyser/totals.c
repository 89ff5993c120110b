/* Adds processes that have ended to the findings, and pools to the totals. */
#include <math.h>

#include "plugins/memory/analyser/events.h"

enum { CURVE_LIMIT = 8 };

static enum heap_class class_of(const struct process *process, const struct process_site *site)
{
	return process->analyser->findings.pools.items[site->pool].class;
}

/* Adds what its sites held at the level's latest peak to the findings' sites. */
static void add_peak_shares(struct process *process, enum heap_class class)
{
	struct findings *findings = &process->analyser->findings;
	VECTOR_EACH(own, process->sites) {
		if (class_of(process, own) != class)
			continue;
		struct stack_totals *site = &findings->sites.items[own->site];
		share_change(&own->bytes, &process->levels[class], 0);
		if (site->peak_number != findings->levels[class].peaks)
			site->peak_bytes = 0;
		site->peak_number = findings->levels[class].peaks;
		site->peak_bytes += own->bytes.saved_bytes;
	}
}

void process_set_apart(struct process *process)
{
	if (process->levels == process->own_levels)
		return;
	for (enum heap_class class = 0; class < CLASS_COUNT; class ++) {
		struct level *level = &process->levels[class];
		add_peak_shares(process, class);
		level->live_bytes -= process->gauges[class].live_bytes;
		process->own_levels[class] =
			(struct level){ process->gauges[class].live_bytes, 0, level->peaks };
	}
	process->levels = process->own_levels;
	VECTOR_EACH(heap, process->heaps)
		(*heap)->level = &process->levels[(*heap)->class];
}

/* A process that is apart gives the peak only if it alone held more than any before. */
static void add_own_peaks(struct process *process)
{
	for (enum heap_class class = 0; class < CLASS_COUNT; class ++) {
		struct level *level = &process->analyser->findings.levels[class];
		if (process->own_levels[class].peak_bytes <= level->peak_bytes)
			continue;
		level->peak_bytes = process->own_levels[class].peak_bytes;
		level->peaks++;
		add_peak_shares(process, class);
	}
}

bool process_note_lost(struct process *process, uint64_t address, bool indirectly)
{
	const struct blocks *blocks = &process->heaps.items[0]->blocks;
	uint32_t slot = *blocks_find(blocks, address);
	if (!slot)
		return false;
	const struct block *block = &blocks->slots[slot];
	struct stack_totals *site =
		&process->analyser->findings.sites.items[process->sites.items[block->site].site];
	site->lost_blocks++;
	site->lost_bytes = add_saturating(site->lost_bytes, block->size);
	site->indirectly_lost_bytes += indirectly ? block->size : 0;
	return true;
}

bool process_drop_blocks(struct process *process)
{
	process->mappings.each.count = 0;
	inheritance_leave(process);
	VECTOR_EACH(site, process->sites)
		share_change(&site->bytes, &process->levels[class_of(process, site)],
			     -site->bytes.live_bytes);
	for (enum heap_class class = 0; class < CLASS_COUNT; class ++)
		process->levels[class].live_bytes -= process->gauges[class].live_bytes;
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

static bool add_live_blocks(const struct heap *heap)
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
static void take_high_water(struct figures *figures, uint64_t bytes, uint64_t time_ns)
{
	if (bytes < figures->high_water_bytes ||
	    (bytes == figures->high_water_bytes && time_ns >= figures->high_water_ns))
		return;
	figures->high_water_bytes = bytes;
	figures->high_water_ns = time_ns;
}

static void add_sites(const struct process *process)
{
	struct findings *findings = &process->analyser->findings;
	for (size_t i = 0; i < CLASS_COUNT; i++)
		take_high_water(&findings->totals[i], process->gauges[i].high_water_bytes,
				process->gauges[i].high_water_ns);
	VECTOR_EACH(own, process->sites) {
		struct stack_totals *site = &findings->sites.items[own->site];
		site->allocations += own->allocations;
		site->allocated_bytes = add_saturating(site->allocated_bytes, own->allocated_bytes);
		site->temporary_allocations += own->temporary_allocations;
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

static bool add_curve(struct process *process, enum heap_class class)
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
			       .pid = process->pid,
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
		if (!add_live_blocks(*heap))
			return false;
	if (!add_curve(process, CLASS_MALLOC) || !add_curve(process, CLASS_MARKED))
		return false;
	mappings_add_live(process);
	inheritance_leave(process);
	process_set_apart(process);
	add_own_peaks(process);
	add_sites(process);
	integrity_add(&analyser->findings.integrity, &process->sequence);
	analyser->findings.processes++;
	/* A binary trace has a thread 0, for events of writers that have named none. */
	analyser->findings.counts_may_vary |=
		process->threads.count > 1U + analyser->findings.is_binary;
	analyser->processes.items[index_find(&analyser->process_numbers, process->number)] = NULL;
	process_free(process);
	return true;
}

static void add_sites_to_pools(struct analyser *analyser)
{
	VECTOR_EACH(site, analyser->findings.sites) {
		struct pool *pool = &analyser->findings.pools.items[site->pool];
		struct figures *sums = &pool->figures;
		const struct level *level = &analyser->findings.levels[pool->class];
		if (site->peak_number != level->peaks)
			site->peak_bytes = 0;
		share_change(&site->inherited, level, 0);
		site->peak_bytes += site->inherited.saved_bytes;
		if (analyser->findings.sample_bytes && pool->class == CLASS_MALLOC)
			site->allocations =
				(uint64_t)fmin(round(site->estimated_allocations), 0x1p62);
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
