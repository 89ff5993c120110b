#include "plugins/memory/analyser/inheritance.h"

#include "plugins/memory/analyser/events.h"

static bool holds(const struct holding *holding, uint32_t slot)
{
	return slot / 64 < holding->bits.count && holding->bits.items[slot / 64] >> slot % 64 & 1;
}

/* The slot of the block that it holds at that address, or 0. */
static uint32_t find_held(const struct process *process, uint64_t address)
{
	const struct blocks *shared = &process->analyser->inheritance.shared;
	uint32_t slot = process->holding.bits.count ? *blocks_bucket(shared, address) : 0;
	while (slot && (shared->slots[slot].address != address || !holds(&process->holding, slot)))
		slot = shared->slots[slot].next;
	return slot;
}

static bool share_block(struct process *process, const struct block *block)
{
	struct blocks *shared = &process->analyser->inheritance.shared;
	if (blocks_full(shared) && !blocks_grow(shared))
		return false;
	uint32_t *bucket = blocks_bucket(shared, block->address), next = *bucket;
	*blocks_insert(shared, bucket) =
		(struct block){ .address = block->address,
				.next = next,
				.site = process->sites.items[block->site].site,
				.size = block->size,
				.thread = 1 };
	while (process->holding.bits.count <= *bucket / 64)
		if (!VECTOR_PUSH(process->holding.bits, 0))
			return false;
	process->holding.bits.items[*bucket / 64] |= UINT64_C(1) << *bucket % 64;
	return true;
}

bool inheritance_fork(struct heap *parent, uint32_t number, uint64_t time_ns)
{
	struct process *process = parent->process;
	struct inheritance *inheritance = &parent->analyser->inheritance;
	for (uint32_t slot = 1; slot < parent->blocks.used; slot++) {
		const struct block *block = &parent->blocks.slots[slot];
		if (block->address && block->time_ns >= parent->shared_until_ns &&
		    !find_held(process, block->address) && !share_block(process, block))
			return false;
	}
	parent->shared_until_ns = larger(parent->shared_until_ns, time_ns);

	if (!VECTOR_PUSH(inheritance->forks,
			 (struct pending_fork){ .time_ns = time_ns, .number = number }))
		return false;
	struct pending_fork *fork = &inheritance->forks.items[inheritance->forks.count - 1];
	struct holding *copy = &fork->holding;
	VECTOR_EACH(word, process->holding.bits)
		if (!VECTOR_PUSH(copy->bits, *word))
			return false;
	HOLDING_EACH(slot, copy)
	inheritance->shared.slots[slot].thread++;
	return mappings_inherit(&fork->mappings, &process->mappings);
}

static void change_inherited(struct analyser *analyser, const struct block *block, uint64_t bytes)
{
	struct level *level = &analyser->findings.levels[CLASS_MALLOC];
	share_change(&analyser->findings.sites.items[block->site].inherited, level, bytes);
	level->live_bytes += bytes;
}

/* The block's maker takes its bytes out of the level by itself. */
static void release(struct analyser *analyser, struct holding *holding, uint32_t slot,
		    bool is_maker)
{
	struct blocks *shared = &analyser->inheritance.shared;
	struct block *block = &shared->slots[slot];
	holding->bits.items[slot / 64] &= ~(UINT64_C(1) << slot % 64);
	if (--block->thread) {
		if (is_maker)
			change_inherited(analyser, block, block->size);
		return;
	}
	if (!is_maker)
		change_inherited(analyser, block, -block->size);
	uint32_t *link = blocks_bucket(shared, block->address);
	while (*link != slot)
		link = &shared->slots[*link].next;
	blocks_remove(shared, link);
}

static void free_held(struct heap *heap, uint64_t address, bool is_maker)
{
	uint32_t slot = heap->number ? 0 : find_held(heap->process, address);
	if (slot)
		release(heap->analyser, &heap->process->holding, slot, is_maker);
}

void inheritance_free_inherited(struct heap *heap, uint64_t address)
{
	free_held(heap, address, false);
}

void inheritance_free_own(struct heap *heap, uint64_t address)
{
	free_held(heap, address, true);
}

static void release_inherited(struct analyser *analyser, struct holding *holding)
{
	HOLDING_EACH(slot, holding)
	release(analyser, holding, slot, false);
	store_free(holding->bits.items);
	*holding = (struct holding){ 0 };
}

void inheritance_leave(struct process *process)
{
	VECTOR_EACH(each, process->heaps) {
		struct heap *heap = *each;
		for (uint32_t slot = 1; heap->shared_until_ns && slot < heap->blocks.used; slot++) {
			const struct block *block = &heap->blocks.slots[slot];
			if (block->address && block->time_ns <= heap->shared_until_ns)
				inheritance_free_own(heap, block->address);
		}
		heap->shared_until_ns = 0;
	}
	release_inherited(process->analyser, &process->holding);
}

bool inheritance_adopt(struct process *child, uint32_t number)
{
	struct inheritance *inheritance = &child->analyser->inheritance;
	VECTOR_EACH(fork, inheritance->forks) {
		if (fork->number != number || child->holding.bits.items ||
		    child->mappings.each.items)
			continue;
		child->holding = fork->holding;
		child->mappings = fork->mappings;
		*fork = inheritance->forks.items[--inheritance->forks.count];
		return true;
	}
	return false;
}

void inheritance_cancel(struct analyser *analyser, uint32_t number, uint64_t before_ns)
{
	struct inheritance *inheritance = &analyser->inheritance;
	for (size_t i = inheritance->forks.count; i--;) {
		struct pending_fork *fork = &inheritance->forks.items[i];
		if (fork->number != number && fork->time_ns >= before_ns)
			continue;
		release_inherited(analyser, &fork->holding);
		store_free(fork->mappings.each.items);
		*fork = inheritance->forks.items[--inheritance->forks.count];
	}
}

void inheritance_free(struct inheritance *inheritance)
{
	VECTOR_EACH(fork, inheritance->forks) {
		store_free(fork->holding.bits.items);
		store_free(fork->mappings.each.items);
	}
	store_free(inheritance->forks.items);
	blocks_free(&inheritance->shared);
}
